import java.math.BigDecimal;
import java.util.Base64;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.functions.ScalarFunction;

/**
 * The envelope is read as `json`: `debezium-json` cannot read Debezium's default decimals and
 * times. The output has no headers, tombstones or schema, and only the table's name in `source`.
 */
public final class FlinkJsonJobs {
  private static final String ROW =
      "ROW<id BIGINT, customer_id INT, status STRING, total %s, currency STRING, email STRING,"
          + " note STRING, gift BOOLEAN, created_at %s, updated_at STRING>";
  private static final String AS_WRITTEN = ROW.formatted("STRING", "BIGINT");
  private static final String READABLE = ROW.formatted("DECIMAL(12, 2)", "STRING");
  private static final String ENVELOPE =
      "`before` %1$s, `after` %1$s, source ROW<db STRING, `table` STRING>, op STRING, ts_ms BIGINT";

  public static final class Total extends ScalarFunction {
    public @DataTypeHint("DECIMAL(12, 2)") BigDecimal eval(String base64) {
      return base64 == null ? null : Columns.total(Base64.getDecoder().decode(base64));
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

  static FlinkPeer.Job job(TableEnvironment tables, String task, boolean wrapped) {
    tables.createTemporarySystemFunction("to_total", Total.class);
    tables.createTemporarySystemFunction("to_created_at", CreatedAt.class);
    tables.createTemporarySystemFunction("to_updated_at", UpdatedAt.class);
    String envelope = ENVELOPE.formatted(AS_WRITTEN);
    String events = wrapped ? "(SELECT k, payload.* FROM records)" : "records";
    return new FlinkPeer.Job(
        wrapped ? "payload ROW<" + envelope + ">" : envelope,
        task.equals("readable") ? ENVELOPE.formatted(READABLE) : envelope,
        query(task).replace("FROM events", "FROM " + events));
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
