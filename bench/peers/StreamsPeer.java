import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Produced;

/** Arguments: "defaults" or "tuned", brokers, group, input topic, output topic, task. */
public final class StreamsPeer {
  public static void main(String[] args) {
    boolean tuned = args[0].equals("tuned");
    Tasks tasks = tuned ? new StreamingTasks() : new TreeTasks();

    StreamsBuilder builder = new StreamsBuilder();
    KStream<byte[], byte[]> input =
        builder.stream(args[3], Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()));
    KStream<byte[], byte[]> output =
        switch (args[5]) {
          case "skip" -> input.filter((key, value) -> value != null && !tasks.isDelete(value));
          case "where" ->
              input.flatMapValues(value -> value == null ? List.of() : tasks.largePaid(value));
          case "readable" -> input.mapValues(value -> value == null ? null : tasks.readable(value));
          default -> throw new IllegalArgumentException(args[5]);
        };
    output.to(args[4], Produced.with(Serdes.ByteArray(), Serdes.ByteArray()));

    Properties settings = new Properties();
    settings.put("bootstrap.servers", args[1]);
    settings.put("application.id", args[2]);
    if (tuned) {
      settings.put("producer.batch.size", 512 << 10);
      settings.put("producer.max.request.size", 4 << 20);
      settings.put("producer.send.buffer.bytes", -1);
      settings.put("consumer.fetch.max.bytes", 1_000_000);
      settings.put("consumer.receive.buffer.bytes", -1);
    }
    new KafkaStreams(builder.build(), settings).start();
  }
}
