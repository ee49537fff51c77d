package dev.heapsmith.cli.trace;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** glibc's {@code mtrace} log. Lines are read from the right, as the caller may hold spaces. */
final class MtraceFormat implements LineFormat {
  private static final Pattern HEX = Pattern.compile("0|0[xX]\\p{XDigit}{1,16}");

  private final TraceBuilder trace;

  /** The first half of a reallocation. */
  private @Nullable Long reallocating;

  MtraceFormat(TraceBuilder trace) {
    this.trace = trace;
  }

  static boolean couldStart(List<String> words) {
    return words.getFirst().length() == 1 && "=@+-<>!".contains(words.getFirst());
  }

  @Override
  public void accept(List<String> words, boolean terminated) {
    if (words.getFirst().equals("=")) {
      return;
    }
    if (!terminated && !isWholeFree(words)) {
      // glibc ends every line, so this one may have lost digits.
      trace.skipLine();
      reallocating = null;
      return;
    }
    boolean hasSize = !Set.of("-", "<").contains(fromRight(words, 2));
    int length = hasSize ? 3 : 2;
    String operation = fromRight(words, length);
    checkArgument(
        (!hasSize || Set.of("+", ">", "!").contains(operation))
            && (words.size() == length || words.getFirst().equals("@")),
        "expected [@ CALLER] and then + PTR SIZE, - PTR, < OLD, > NEW SIZE or ! OLD SIZE");
    checkArgument(
        (reallocating != null) == operation.equals(">"),
        "the < and > lines of a reallocation must come as a pair");
    long pointer = pointer(fromRight(words, length - 1));
    switch (operation) {
      case "+" -> allocate(pointer, words.getLast());
      case "-" -> free(pointer);
      case "<" -> reallocating = pointer;
      case ">" -> reallocate(requireNonNull(reallocating), pointer, words.getLast());
      default -> hex(words.getLast());
    }
  }

  private boolean isWholeFree(List<String> words) {
    return fromRight(words, 2).equals("-")
        && HEX.matcher(words.getLast()).matches()
        && trace.isLive(hex(words.getLast()));
  }

  private void allocate(long pointer, String size) {
    if (pointer != 0) {
      trace.allocate(pointer, size(size), 1);
    }
  }

  private void free(long pointer) {
    if (trace.isLive(pointer)) {
      trace.free(pointer);
    } else {
      trace.skipFree();
    }
  }

  private void reallocate(long old, long pointer, String size) {
    reallocating = null;
    if (trace.isLive(old)) {
      trace.reallocate(old, pointer, size(size));
    } else {
      allocate(pointer, size);
    }
  }

  @Override
  public void end() {
    if (reallocating != null) {
      trace.skipLine();
    }
  }

  private static String fromRight(List<String> words, int place) {
    return place <= words.size() ? words.get(words.size() - place) : "";
  }

  private static long pointer(String word) {
    return word.equalsIgnoreCase("(nil)") ? 0 : hex(word);
  }

  private static long size(String word) {
    long size = hex(word);
    checkArgument(size >= 0, "size %s passes 2^63", word);
    return size;
  }

  private static long hex(String word) {
    if (!HEX.matcher(word).matches()) {
      throw new IllegalArgumentException(
          LineFormat.quote(word) + " is not a hexadecimal number with 0x");
    }
    return word.equals("0") ? 0 : Long.parseUnsignedLong(word.substring(2), 16);
  }
}
