package dev.heapsmith.cli.trace;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.Iterables;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** glibc's {@code mtrace} log. Lines are read from the right, as the caller may hold spaces. */
final class MtraceFormat implements LineFormat {
  private static final Pattern HEX = Pattern.compile("0|0[xX]\\p{XDigit}{1,16}");

  private static final int MAX_BEGUN = 4096;

  private final TraceBuilder trace;

  /** A {@code <} line. Its block waits under an id that is no address, as that may be reused. */
  private record Reallocation(List<String> caller, long id) {}

  /** Other threads' lines may stand between the two of a reallocation. */
  private final List<Reallocation> begun = new ArrayList<>();

  private long nextWaitingId = Long.MIN_VALUE;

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
      begun.clear();
      return;
    }
    boolean hasSize = !Set.of("-", "<").contains(fromRight(words, 2));
    int length = hasSize ? 3 : 2;
    String operation = fromRight(words, length);
    checkArgument(
        (!hasSize || Set.of("+", ">", "!").contains(operation))
            && (words.size() == length || words.getFirst().equals("@")),
        "expected [@ CALLER] and then + PTR SIZE, - PTR, < OLD, > NEW SIZE or ! OLD SIZE");
    List<String> caller = words.subList(0, words.size() - length);
    long pointer = pointer(fromRight(words, length - 1));
    switch (operation) {
      case "+" -> allocate(pointer, words.getLast());
      case "-" -> free(pointer);
      case "<" -> begin(caller, pointer);
      case ">" -> reallocate(finish(caller), pointer, words.getLast());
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
      makeWayAt(pointer);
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

  // A reallocation is logged after it has freed, so another thread's use of the address may be
  // first.
  private void makeWayAt(long pointer) {
    if (trace.isLive(pointer)) {
      trace.rename(pointer, ~pointer);
    }
  }

  private void begin(List<String> caller, long pointer) {
    checkArgument(begun.size() < MAX_BEGUN, "more than %s < lines wait for their >", MAX_BEGUN);
    long id = trace.isLive(~pointer) ? ~pointer : pointer;
    if (trace.isLive(id)) {
      trace.rename(id, nextWaitingId);
    }
    begun.add(new Reallocation(caller, nextWaitingId++));
  }

  /** Returns the id of the oldest reallocation that this caller began, or else that any did. */
  private long finish(List<String> caller) {
    checkArgument(!begun.isEmpty(), "the < and > lines of a reallocation must come as a pair");
    return begun.remove(Math.max(0, Iterables.indexOf(begun, first -> first.caller.equals(caller))))
        .id;
  }

  private void reallocate(long old, long pointer, String size) {
    if (trace.isLive(old)) {
      makeWayAt(pointer);
      trace.reallocate(old, pointer, size(size));
    } else {
      allocate(pointer, size);
    }
  }

  @Override
  public void end() {
    begun.forEach(unfinished -> trace.skipLine());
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
