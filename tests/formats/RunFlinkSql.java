import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** Runs each argument as a statement, and prints the last one's changes: kind, then column one. */
public final class RunFlinkSql {
  public static void main(String[] statements) {
    Configuration settings = new Configuration();
    settings.setString("parallelism.default", "1");
    settings.setString("table.local-time-zone", "UTC");
    for (String host : new String[] {"jobmanager.bind-host", "taskmanager.bind-host",
        "taskmanager.host", "rest.bind-address", "rest.address"}) {
      settings.setString(host, "127.0.0.1");
    }
    TableEnvironment tables = TableEnvironment.create(settings);
    TableResult result = null;
    for (String statement : statements) {
      result = tables.executeSql(statement);
    }
    PrintStream out = new PrintStream(System.out, true, UTF_8);
    result.collect().forEachRemaining(
        row -> out.println(row.getKind().shortString() + " " + row.getField(0)));
    // The local cluster's threads would keep the JVM alive.
    System.exit(0);
  }
}
