package dev.heapsmith;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A value as it was written.
 *
 * @param origin where, for errors
 * @param inherited whether it came from {@code heapsmith.default}, and so may not apply
 */
record Setting(String value, String origin, boolean inherited) {
  private static final Pattern QUOTED = Pattern.compile("([\"'])(.*)\\1");
  private static final Pattern CAMEL_CASE = Pattern.compile("[A-Za-z][a-z]+([A-Z][a-z]+)+");

  Setting {
    Matcher quoted = QUOTED.matcher(value.strip());
    value = (quoted.matches() ? quoted.group(2) : value).strip();
  }

  /** Returns {@code max-size} for {@code maxSize}, {@code max_size} and {@code MAX-SIZE}. */
  static String keyOf(String written) {
    String words =
        CAMEL_CASE.matcher(written).matches() ? written.replaceAll("\\B([A-Z])", "-$1") : written;
    return words.replace('_', '-').toLowerCase(Locale.ROOT);
  }
}
