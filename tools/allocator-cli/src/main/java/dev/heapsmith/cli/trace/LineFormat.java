package dev.heapsmith.cli.trace;

import com.google.common.base.Ascii;
import java.util.List;

/** A trace format. A bad line throws {@link IllegalArgumentException} with the cause. */
interface LineFormat {
  /**
   * Takes the words of a line that is not blank.
   *
   * @param terminated whether a line break followed it
   */
  void accept(List<String> words, boolean terminated);

  default void end() {}

  /** Quotes a word for an error, short and harmless to a terminal. */
  static String quote(String word) {
    return "'" + Ascii.truncate(word, 40, "...").replaceAll("[^ -~]", "?") + "'";
  }
}
