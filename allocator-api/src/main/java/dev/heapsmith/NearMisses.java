package dev.heapsmith;

import java.util.Arrays;

/** Tells a mistyped name from one that is simply another. */
final class NearMisses {
  /** Shorter names differ by two letters on purpose too often. */
  private static final int LENGTH_FOR_TWO_EDITS = 8;

  private NearMisses() {}

  static boolean areClose(String one, String other) {
    int length = Math.min(one.length(), other.length());
    return length > 2 && isWithin(one, other, length >= LENGTH_FOR_TWO_EDITS ? 2 : 1);
  }

  /** An edit adds, drops or changes a letter, or swaps two neighbours. */
  private static boolean isWithin(String one, String other, int edits) {
    int same = Arrays.mismatch(one.toCharArray(), other.toCharArray());
    if (same < 0 || edits == 0) {
      return same < 0;
    }
    String a = one.substring(same);
    String b = other.substring(same);
    if (a.isEmpty() || b.isEmpty()) {
      return a.length() + b.length() <= edits;
    }
    String swapped = a.length() < 2 ? a : "" + a.charAt(1) + a.charAt(0) + a.substring(2);
    return isWithin(a.substring(1), b, edits - 1)
        || isWithin(a, b.substring(1), edits - 1)
        || isWithin(a.substring(1), b.substring(1), edits - 1)
        || isWithin(swapped, b, edits - 1);
  }
}
