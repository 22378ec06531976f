import org.apache.kafka.common.errors.RefreshRetriableException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.protocol.Errors;

/** Prints each of Kafka's error codes, and what kind of exception its client makes of it. */
public class ErrorCodes {
    public static void main(String[] arguments) {
        for (Errors error : Errors.values()) {
            String reaction = switch (error.exception()) {
                case RefreshRetriableException _ -> "REFRESH";
                case RetriableException _ -> "RETRY";
                case null, default -> "FINAL";
            };
            System.out.println("code " + error.code() + " " + error.name() + " " + reaction);
        }
    }
}
