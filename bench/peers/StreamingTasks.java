import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** The tasks tuned: Jackson's streaming parser, which stops as soon as it knows enough. */
final class StreamingTasks implements Tasks {
  private static final JsonFactory JSON = new JsonFactory();

  @Override
  public boolean isDelete(byte[] value) {
    try (JsonParser parser = JSON.createParser(value)) {
      parser.nextToken();
      for (String name; (name = parser.nextFieldName()) != null; ) {
        parser.nextToken();
        switch (name) {
          case "op" -> {
            return parser.getText().equals("d");
          }
          case "payload" -> {}
          default -> parser.skipChildren();
        }
      }
      throw new IOException("an event has no op");
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  @Override
  public List<byte[]> largePaid(byte[] value) {
    try (JsonParser parser = JSON.createParser(value)) {
      boolean before = false;
      boolean after = false;
      parser.nextToken();
      for (String name; (name = parser.nextFieldName()) != null; ) {
        parser.nextToken();
        switch (name) {
          case "before" -> before = matches(parser);
          case "after" -> after = matches(parser);
          case "op" -> {
            return TreeTasks.changes(value, parser.getText(), before, after);
          }
          case "payload" -> {}
          default -> parser.skipChildren();
        }
      }
      throw new IOException("an event has no op");
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  /** Copies the payload as bytes, splicing in the values that change. */
  @Override
  public byte[] readable(byte[] value) {
    ByteArrayOutputStream out = new ByteArrayOutputStream(1200);
    try (JsonParser parser = JSON.createParser(value)) {
      int copied = 0;
      parser.nextToken();
      for (String name; (name = parser.nextFieldName()) != null; ) {
        parser.nextToken();
        switch (name) {
          case "payload" -> copied = tokenStart(parser);
          case "before", "after" -> copied = spliceRow(parser, value, copied, out);
          default -> parser.skipChildren();
        }
      }
      out.write(value, copied, tokenStart(parser) + 1 - copied);
      return out.toByteArray();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private static boolean matches(JsonParser parser) throws IOException {
    if (parser.currentToken() == JsonToken.VALUE_NULL) {
      return false;
    }
    boolean paid = false;
    boolean large = false;
    for (String name; (name = parser.nextFieldName()) != null; ) {
      parser.nextToken();
      if (name.equals("status")) {
        paid = parser.getText().equals("PAID");
      } else if (paid && name.equals("total")) {
        large = Columns.total(parser.getBinaryValue()).compareTo(Columns.LARGE) >= 0;
      }
    }
    return large;
  }

  private static int spliceRow(
      JsonParser parser, byte[] value, int copied, ByteArrayOutputStream out) throws IOException {
    if (parser.currentToken() == JsonToken.VALUE_NULL) {
      return copied;
    }
    for (String name; (name = parser.nextFieldName()) != null; ) {
      parser.nextToken();
      String text =
          switch (name) {
            case "total" -> Columns.total(parser.getBinaryValue()).toPlainString();
            case "created_at" -> '"' + Columns.createdAtText(parser.getLongValue()) + '"';
            case "updated_at" -> '"' + Columns.updatedAtText(parser.getText()) + '"';
            default -> null;
          };
      if (text != null) {
        out.write(value, copied, tokenStart(parser) - copied);
        out.writeBytes(text.getBytes(StandardCharsets.ISO_8859_1));
        copied = (int) parser.currentLocation().getByteOffset();
      }
    }
    return copied;
  }

  private static int tokenStart(JsonParser parser) {
    return (int) parser.currentTokenLocation().getByteOffset();
  }
}
