import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Arguments: "json" or "raw", brokers, group, input, output, task, "plain" or "schema". */
public final class FlinkPeer {
  /** The value's columns on each side, and the query from `records` that joins them. */
  record Job(String inputColumns, String outputColumns, String query) {}

  public static void main(String[] args) throws Exception {
    Configuration settings = new Configuration();
    settings.setString("parallelism.default", "1");
    settings.setString("pipeline.object-reuse", "true");
    settings.setString("execution.checkpointing.interval", "30 s");
    for (String part : new String[] {"jobmanager.bind-host", "taskmanager.bind-host",
        "taskmanager.host", "rest.bind-address", "rest.address"}) {
      settings.setString(part, "127.0.0.1");
    }
    TableEnvironment tables = TableEnvironment.create(settings);

    boolean json = args[0].equals("json");
    Job job =
        json
            ? FlinkJsonJobs.job(tables, args[5], args[6].equals("schema"))
            : FlinkRawJobs.job(tables, args[5]);
    String kafka =
        """
        'connector' = 'kafka', 'properties.bootstrap.servers' = '%s', 'value.format' = '%s',
        'key.format' = 'raw', 'key.fields' = 'k', 'value.fields-include' = 'EXCEPT_KEY'
        """.formatted(args[1], args[0]);
    tables.executeSql(
        """
        CREATE TABLE records (k BYTES, %s) WITH (%s, 'topic' = '%s', 'properties.group.id' = '%s',
          'scan.startup.mode' = 'group-offsets', 'properties.receive.buffer.bytes' = '-1',
          'properties.max.poll.records' = '1000', 'properties.fetch.max.bytes' = '1000000')
        """.formatted(job.inputColumns(), kafka, args[3], args[2]));
    String plainDecimals = json ? ", 'value.json.encode.decimal-as-plain-number' = 'true'" : "";
    tables.executeSql(
        """
        CREATE TABLE kept (k BYTES, %s) WITH (%s, 'topic' = '%s',
          'properties.batch.size' = '524288', 'properties.linger.ms' = '100',
          'properties.max.request.size' = '4194304', 'properties.send.buffer.bytes' = '-1')
        """.formatted(job.outputColumns(), kafka + plainDecimals, args[4]));
    tables.executeSql("INSERT INTO kept " + job.query()).await();
  }
}
