package dev.heapsmith.core.tagged;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class SizeBandsTest {
  @Test
  void aBandsFloorIsItsLowestSizeAndWithinAThirtySecondOfEveryOther() {
    new SplittableRandom(1)
        .doubles(10_000)
        .mapToLong(x -> 16 * (long) Math.pow(2, 50 * x))
        .forEach(
            size -> {
              int band = SizeBands.of(size);
              long floor = SizeBands.floor(band);
              assertThat(floor).isBetween(size - size / 32, size);
              assertThat(SizeBands.of(floor)).isEqualTo(band);
              assertThat(SizeBands.of(floor - 16)).isEqualTo(band - 1);
            });
  }
}
