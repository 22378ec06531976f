import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.FunctionHint;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.functions.TableFunction;
import org.apache.flink.types.Row;

/** Values stay bytes, and functions run the tuned Java code on them. Headers are lost. */
public final class FlinkRawJobs {
  private static final Tasks TASKS = new StreamingTasks();

  public static final class Kept extends ScalarFunction {
    public boolean eval(byte[] value) {
      return value != null && !TASKS.isDelete(value);
    }
  }

  @FunctionHint(output = @DataTypeHint("ROW<written BYTES>"))
  public static final class LargePaid extends TableFunction<Row> {
    public void eval(byte[] value) {
      if (value != null) {
        TASKS.largePaid(value).forEach(written -> collect(Row.of((Object) written)));
      }
    }
  }

  public static final class Readable extends ScalarFunction {
    public byte[] eval(byte[] value) {
      return value == null ? null : TASKS.readable(value);
    }
  }

  static FlinkPeer.Job job(TableEnvironment tables, String task) {
    tables.createTemporarySystemFunction("is_kept", Kept.class);
    tables.createTemporarySystemFunction("large_paid", LargePaid.class);
    tables.createTemporarySystemFunction("readable", Readable.class);
    String query =
        switch (task) {
          case "skip" -> "SELECT * FROM records WHERE is_kept(v)";
          case "where" -> "SELECT k, written FROM records, LATERAL TABLE(large_paid(v))";
          case "readable" -> "SELECT k, readable(v) FROM records";
          default -> throw new IllegalArgumentException(task);
        };
    return new FlinkPeer.Job("v BYTES", "v BYTES", query);
  }
}
