package dev.heapsmith.pool.page;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ThrashingTest {
  private static final long PAGE = 4096;
  private static final long HEAP = 10 * PAGE;

  private final Thrashing thrashing = new Thrashing(3);

  private void exchangePages(int from, int to, int pages) {
    for (int i = 0; i < pages; i++) {
      thrashing.noteDissolved(from, PAGE);
      thrashing.noteCarved(to, PAGE);
    }
  }

  @Test
  void aProgramThatChangesItsSizesOnceIsNotThrashing() {
    exchangePages(1, 2, 10);
    assertThat(thrashing.takeShortfall(HEAP)).isZero();
  }

  @Test
  void oneThatGoesBackAndForthLacksThePagesOfOnePhase() {
    for (int cycle = 0; cycle < 3; cycle++) {
      exchangePages(1, 2, 4);
      exchangePages(2, 1, 4);
    }
    assertThat(thrashing.takeShortfall(HEAP)).isEqualTo(4 * PAGE);
    assertThat(thrashing.takeShortfall(HEAP)).isZero();
  }
}
