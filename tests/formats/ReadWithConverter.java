import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Map;
import org.apache.kafka.connect.data.ConnectSchema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.json.JsonConverter;

/**
 * Reads records as a sink connector would, with JsonConverter's defaults.
 *
 * <p>Each input line is a `decimal.format`, a space and a record. Each output line is the value
 * that Connect then holds, written in that format with no schema, or `{"error": ...}`.
 */
public final class ReadWithConverter {
  public static void main(String[] args) throws Exception {
    JsonConverter reader = converter(Map.of());
    Map<String, JsonConverter> writers = Map.of(
        "BASE64", converter(Map.of("schemas.enable", "false")),
        "NUMERIC", converter(Map.of("schemas.enable", "false", "decimal.format", "NUMERIC")));
    PrintStream out = new PrintStream(System.out, false, UTF_8);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      String[] parts = line.split(" ", 2);
      JsonConverter writer = writers.get(parts[0]);
      try {
        SchemaAndValue read = reader.toConnectData("topic", parts[1].getBytes(UTF_8));
        ConnectSchema.validateValue(read.schema(), read.value());
        out.write(writer.fromConnectData("topic", read.schema(), read.value()));
      } catch (RuntimeException error) {
        out.write(writer.fromConnectData("topic", null, Map.of("error", error.toString())));
      }
      out.println();
    }
    out.flush();
  }

  private static JsonConverter converter(Map<String, String> settings) {
    JsonConverter converter = new JsonConverter();
    converter.configure(settings, false);
    return converter;
  }
}
