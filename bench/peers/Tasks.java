import java.util.List;

/** The three tasks, on a value that is not a tombstone. */
interface Tasks {
  boolean isDelete(byte[] value);

  /** The values to write, with null for a tombstone. */
  List<byte[]> largePaid(byte[] value);

  byte[] readable(byte[] value);
}
