import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;

/** The usual way to write the tasks: each event becomes a Jackson tree. */
final class TreeTasks implements Tasks {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  @Override
  public boolean isDelete(byte[] value) {
    return envelope(read(value)).get("op").textValue().equals("d");
  }

  @Override
  public List<byte[]> largePaid(byte[] value) {
    ObjectNode event = envelope(read(value));
    String op = event.get("op").textValue();
    return changes(value, op, matches(event.get("before")), matches(event.get("after")));
  }

  @Override
  public byte[] readable(byte[] value) {
    ObjectNode event = envelope(read(value));
    for (String image : List.of("before", "after")) {
      if (event.get(image) instanceof ObjectNode row) {
        row.put("total", total(row));
        row.put("created_at", Columns.createdAtText(row.get("created_at").longValue()));
        row.put("updated_at", Columns.updatedAtText(row.get("updated_at").textValue()));
      }
    }
    return write(event);
  }

  /** An update into the filter becomes a create; one out of it, a delete and a tombstone. */
  static List<byte[]> changes(byte[] value, String op, boolean before, boolean after) {
    if (after) {
      return List.of(before || !op.equals("u") ? value : recast(value, "c", "before"));
    }
    if (before) {
      return Arrays.asList(op.equals("d") ? value : recast(value, "d", "after"), null);
    }
    return List.of();
  }

  private static byte[] recast(byte[] value, String op, String droppedImage) {
    JsonNode root = read(value);
    envelope(root).put("op", op).putNull(droppedImage);
    return write(root);
  }

  private static boolean matches(JsonNode row) {
    return row.isObject()
        && row.get("status").textValue().equals("PAID")
        && total(row).compareTo(Columns.LARGE) >= 0;
  }

  private static BigDecimal total(JsonNode row) {
    return Columns.total(Base64.getDecoder().decode(row.get("total").textValue()));
  }

  private static ObjectNode envelope(JsonNode root) {
    return (ObjectNode) (root.has("payload") ? root.get("payload") : root);
  }

  private static JsonNode read(byte[] value) {
    try {
      return MAPPER.readTree(value);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private static byte[] write(JsonNode node) {
    try {
      return MAPPER.writeValueAsBytes(node);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
