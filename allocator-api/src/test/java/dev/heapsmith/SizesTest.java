package dev.heapsmith;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SizesTest {
  @ParameterizedTest
  @CsvSource({
    "4096,4096",
    "64k,65536",
    "64KiB,65536",
    "64 kb,65536",
    "64Ki,65536",
    "1.5 GB,1610612736",
    "0.5m,524288",
    "2T,2199023255552",
    "100 bytes,100",
    "9223372036854775807,9223372036854775807"
  })
  void everyUnitIsAPowerOf1024(String text, long bytes) {
    assertThat(Sizes.parse(text)).isEqualTo(bytes);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "k",
        "-1",
        "1,500 MB",
        "1.500 MB",
        "1,5 GB",
        "1 500",
        "1.5",
        "1e6",
        "0x10",
        "64kk",
        "8388608T",
        "9223372036854775808"
      })
  void whatIsNoSizeOrHasTwoReadingsIsRefused(String text) {
    assertThatThrownBy(() -> Sizes.parse(text)).isExactlyInstanceOf(IllegalArgumentException.class);
  }

  @Test
  void formattingLosesNothing() {
    RandomGenerator random = new SplittableRandom(1);
    for (int i = 0; i < 5000; i++) {
      long bytes = (random.nextLong() >>> random.nextInt(1, 64)) & (-1L << random.nextInt(50));
      assertThat(Sizes.parse(Sizes.format(bytes))).isEqualTo(bytes);
    }
  }

  @Test
  void randomTextGivesASizeOrOurError() {
    RandomGenerator random = new SplittableRandom(2);
    String alphabet = "00112399..,  kKmMgtbBi-+e\u00A0\u0663";
    int sizes = 0;
    for (int i = 0; i < 50_000; i++) {
      StringBuilder text = new StringBuilder();
      random
          .ints(random.nextInt(1, 9), 0, alphabet.length())
          .forEach(at -> text.append(alphabet.charAt(at)));
      try {
        assertThat(Sizes.parse(text.toString())).isNotNegative();
        assertThat(text).doesNotContain(",", "-");
        sizes++;
      } catch (IllegalArgumentException e) {
        assertThat(e).isExactlyInstanceOf(IllegalArgumentException.class);
      }
    }
    assertThat(sizes).isGreaterThan(1000);
  }
}
