package dev.heapsmith;

import java.math.BigInteger;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and writes byte counts as configuration spells them. */
public final class Sizes {
  private static final String PREFIXES = "kmgt";
  private static final Pattern SIZE =
      Pattern.compile("(\\d{1,30}(?:\\.(\\d{1,30}))?)\\h*(?:([kmgt])(?:i?b|i)?|b|bytes)?");
  // Nobody ends a fraction with 0 after three digits, but half the world groups thousands so.
  private static final Pattern THOUSANDS = Pattern.compile("[1-9]\\d{0,2}\\.\\d\\d0");

  private Sizes() {}

  /**
   * Reads {@code 4096}, {@code 64k}, {@code 64KiB} or {@code 1.5 GB}. Every unit is a power of
   * 1024, in any letter case. A fraction of a byte is dropped.
   *
   * @throws IllegalArgumentException if the text is no size, is ambiguous, or passes 2^63 - 1
   */
  public static long parse(String text) {
    Matcher size = SIZE.matcher(text.strip().toLowerCase(Locale.ROOT));
    if (text.strip().startsWith("-")) {
      throw new IllegalArgumentException("a size cannot be negative");
    } else if (!size.matches() || (size.group(2) != null && size.group(3) == null)) {
      throw new IllegalArgumentException(
          "write a size like 4096, 64k, 64KiB or 1.5 GB, with no comma");
    }
    if (THOUSANDS.matcher(size.group(1)).matches()) {
      throw new IllegalArgumentException(
          "the point could mark thousands or a fraction; drop it, or the trailing zero");
    }
    int shift = size.group(3) == null ? 0 : 10 * (PREFIXES.indexOf(size.group(3)) + 1);
    // Not BigDecimal, which takes 15 ms to initialise.
    BigInteger bytes =
        new BigInteger(size.group(1).replace(".", ""))
            .shiftLeft(shift)
            .divide(BigInteger.TEN.pow(size.group(2) == null ? 0 : size.group(2).length()));
    if (bytes.bitLength() >= Long.SIZE) {
      throw new IllegalArgumentException("a size must be under 2^63 bytes");
    }
    return bytes.longValue();
  }

  /** Writes a size in the largest unit that loses nothing, such as {@code 64KiB}. */
  public static String format(long bytes) {
    int unit = bytes == 0 ? 0 : Math.min(Long.numberOfTrailingZeros(bytes) / 10, PREFIXES.length());
    return unit == 0
        ? Long.toString(bytes)
        : (bytes >> (10 * unit)) + (Character.toUpperCase(PREFIXES.charAt(unit - 1)) + "iB");
  }
}
