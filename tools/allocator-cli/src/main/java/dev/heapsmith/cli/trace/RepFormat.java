package dev.heapsmith.cli.trace;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.primitives.Longs;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** The {@code .rep} format of malloc courses, and the superset that {@code record} writes. */
final class RepFormat implements LineFormat {
  private static final String VERSION = "1";
  private static final int MAX_HEADER_LINES = 4;
  private static final Pattern HEADER_NUMBER = Pattern.compile("-?\\d+(\\.\\d+)?");

  private final TraceBuilder trace;
  private int headerLinesLeft = MAX_HEADER_LINES;
  private boolean recorded;

  /** Ids that {@code r ID 0} has freed. Some courses then free them again, as null. */
  private final Set<Long> nulled = new HashSet<>();

  RepFormat(TraceBuilder trace) {
    this.trace = trace;
  }

  @Override
  public void accept(List<String> words, boolean terminated) {
    String first = words.getFirst();
    if (recorded && !terminated) {
      // The recorder ends every line, so this one may have lost digits.
      trace.skipLine();
    } else if (first.startsWith("#")) {
      comment(words);
    } else if (headerLinesLeft > 0 && words.size() == 1 && HEADER_NUMBER.matcher(first).matches()) {
      headerLinesLeft--;
    } else {
      headerLinesLeft = 0;
      operation(words);
    }
  }

  private void comment(List<String> words) {
    if (words.size() == 3 && words.get(1).equals("heapsmith-trace")) {
      checkArgument(
          words.get(2).equals(VERSION),
          "this is version %s of the format; this release reads version %s",
          LineFormat.quote(words.get(2)),
          VERSION);
      recorded = true;
    }
  }

  private void operation(List<String> words) {
    switch (words.getFirst()) {
      case "a", "A" -> {
        checkArgument(
            words.size() == 3 || words.size() == 4, "expected a ID SIZE, or a ID SIZE ALIGNMENT");
        long id = number(words.get(1), "id");
        long alignment = words.size() == 4 ? number(words.get(3), "alignment") : 1;
        checkArgument(
            Long.bitCount(alignment) == 1, "alignment %s is not a power of two", alignment);
        checkArgument(!trace.isLive(id), "id %s is allocated while it is live", id);
        nulled.remove(id);
        trace.allocate(id, number(words.get(2), "size"), alignment);
      }
      case "r", "R" -> {
        checkArgument(words.size() == 3, "expected r ID SIZE");
        reallocate(number(words.get(1), "id"), number(words.get(2), "size"));
      }
      case "f", "F" -> {
        checkArgument(words.size() == 2, "expected f ID");
        free(words.get(1));
      }
      default ->
          throw new IllegalArgumentException(
              "unknown operation " + LineFormat.quote(words.getFirst()) + "; expected a, r or f");
    }
  }

  private void reallocate(long id, long size) {
    if (!trace.isLive(id)) {
      nulled.remove(id);
      trace.allocate(id, size, 1);
    } else if (size == 0 && !recorded) {
      // As C's realloc does. A heap's leaves an empty block.
      trace.free(id);
      nulled.add(id);
    } else {
      trace.reallocate(id, id, size);
    }
  }

  private void free(String word) {
    if (word.equals("-1") || nulled.remove(number(word, "id"))) {
      trace.freeNull();
    } else {
      long id = number(word, "id");
      checkArgument(trace.isLive(id), "id %s is freed while it is not live", id);
      trace.free(id);
    }
  }

  private static long number(String word, String what) {
    Long value = Longs.tryParse(word);
    if (value == null || value < 0) {
      throw new IllegalArgumentException(
          what + " " + LineFormat.quote(word) + " is not a whole number from 0 to 2^63 - 1");
    }
    return value;
  }
}
