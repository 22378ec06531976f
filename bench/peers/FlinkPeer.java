import java.math.BigDecimal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.functions.ScalarFunction;

/**
 * Arguments: brokers, group, input topic, output topic, task, "plain" or "schema".
 *
 * <p>The envelope is read as `json`: `debezium-json` cannot read Debezium's default decimals and
 * times. The output has no headers, tombstones or schema, and only the table's name in `source`.
 */
public final class FlinkPeer {
  private static final String ROW =
      "ROW<id BIGINT, customer_id INT, status STRING, total %s, currency STRING, email STRING,"
          + " note STRING, gift BOOLEAN, created_at %s, updated_at STRING>";
  private static final String AS_WRITTEN = ROW.formatted("BYTES", "BIGINT");
  private static final String READABLE = ROW.formatted("DECIMAL(12, 2)", "STRING");
  private static final String ENVELOPE =
      "`before` %1$s, `after` %1$s, source ROW<db STRING, `table` STRING>, op STRING, ts_ms BIGINT";

  public static final class Total extends ScalarFunction {
    public @DataTypeHint("DECIMAL(12, 2)") BigDecimal eval(byte[] unscaled) {
      return unscaled == null ? null : Columns.total(unscaled);
    }
  }

  public static final class CreatedAt extends ScalarFunction {
    public String eval(Long micros) {
      return micros == null ? null : Columns.createdAtText(micros);
    }
  }

  public static final class UpdatedAt extends ScalarFunction {
    public String eval(String iso) {
      return iso == null ? null : Columns.updatedAtText(iso);
    }
  }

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
    tables.createTemporarySystemFunction("to_total", Total.class);
    tables.createTemporarySystemFunction("to_created_at", CreatedAt.class);
    tables.createTemporarySystemFunction("to_updated_at", UpdatedAt.class);

    String kafka =
        """
        'connector' = 'kafka', 'properties.bootstrap.servers' = '%s', 'value.format' = 'json',
        'key.format' = 'raw', 'key.fields' = 'k', 'value.fields-include' = 'EXCEPT_KEY'
        """.formatted(args[0]);
    boolean wrapped = args[5].equals("schema");
    String envelope = ENVELOPE.formatted(AS_WRITTEN);
    tables.executeSql(
        """
        CREATE TABLE records (k BYTES, %s) WITH (%s, 'topic' = '%s', 'properties.group.id' = '%s',
          'scan.startup.mode' = 'group-offsets', 'properties.receive.buffer.bytes' = '-1',
          'properties.max.poll.records' = '10000')
        """.formatted(wrapped ? "payload ROW<" + envelope + ">" : envelope, kafka, args[2], args[1]));
    tables.executeSql(
        "CREATE VIEW events AS SELECT %s FROM records".formatted(wrapped ? "k, payload.*" : "*"));
    tables.executeSql(
        """
        CREATE TABLE kept (k BYTES, %s) WITH (%s, 'topic' = '%s',
          'value.json.encode.decimal-as-plain-number' = 'true',
          'properties.batch.size' = '524288', 'properties.linger.ms' = '100',
          'properties.max.request.size' = '4194304', 'properties.send.buffer.bytes' = '-1')
        """.formatted(
                args[4].equals("readable") ? ENVELOPE.formatted(READABLE) : envelope, kafka, args[3]));
    tables.executeSql("INSERT INTO kept " + query(args[4])).await();
  }

  private static String query(String task) {
    return switch (task) {
      case "skip" -> "SELECT * FROM events WHERE op <> 'd'";
      case "where" ->
          """
          SELECT k, CASE WHEN was THEN `before` END, CASE WHEN stays THEN `after` END, source,
            CASE WHEN NOT was THEN 'c' WHEN NOT stays THEN 'd' ELSE op END, ts_ms
          FROM (SELECT *, %s AS was, %s AS stays FROM events) WHERE was OR stays
          """.formatted(matches("`before`"), matches("`after`"));
      case "readable" ->
          "SELECT k, %s, %s, source, op, ts_ms FROM events"
              .formatted(readable("`before`"), readable("`after`"));
      default -> throw new IllegalArgumentException(task);
    };
  }

  private static String matches(String row) {
    return "((%1$s.status = 'PAID' AND to_total(%1$s.total) >= 1000) IS TRUE)".formatted(row);
  }

  private static String readable(String row) {
    return """
        CASE WHEN %1$s IS NOT NULL THEN CAST((%1$s.id, %1$s.customer_id, %1$s.status,
          to_total(%1$s.total), %1$s.currency, %1$s.email, %1$s.note, %1$s.gift,
          to_created_at(%1$s.created_at), to_updated_at(%1$s.updated_at)) AS %2$s) END
        """.formatted(row, READABLE);
  }
}
