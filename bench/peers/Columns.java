import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDateTime;
import java.time.ZoneOffset;

/** The columns of the orders table that Debezium does not write readable. */
final class Columns {
  static final BigDecimal LARGE = new BigDecimal("1000.00");

  static BigDecimal total(byte[] unscaled) {
    return new BigDecimal(new BigInteger(unscaled), 2);
  }

  static LocalDateTime createdAt(long micros) {
    int nanos = Math.floorMod(micros, 1_000_000) * 1000;
    return LocalDateTime.ofEpochSecond(Math.floorDiv(micros, 1_000_000), nanos, ZoneOffset.UTC);
  }

  static String createdAtText(long micros) {
    String iso = createdAt(micros).toString();
    return sqlText(iso.length() == 16 ? iso + ":00" : iso);
  }

  static String updatedAtText(String iso) {
    return sqlText(iso.substring(0, iso.length() - 1)) + "Z";
  }

  /** A space for the T, and no trailing zeros in the fraction. */
  private static String sqlText(String iso) {
    int end = iso.length();
    while (end > 19 && (iso.charAt(end - 1) == '0' || iso.charAt(end - 1) == '.')) {
      end--;
    }
    return iso.substring(0, end).replace('T', ' ');
  }
}
