package dev.heapsmith.core.chunk;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class GrowthTurnTest {
  private static final long MILLISECOND = Duration.ofMillis(1).toNanos();

  private final GrowthTurn turn = new GrowthTurn();

  @Test
  void aTurnThatHasEndedIsFreeAtOnce() {
    assertThat(turn.tryTake(0)).isTrue();
    assertThat(turn.tryTake(0)).isFalse();
    turn.end();
    assertThat(turn.tryTake(0)).isTrue();
  }

  @Test
  void aCrowdBehindStuckHoldersGetsFewTurnsButNeverNone() {
    LongStream askedAtMillis = LongStream.range(0, 1_000_000).map(ask -> ask / 100);
    assertThat(askedAtMillis.filter(millis -> turn.tryTake(millis * MILLISECOND)))
        .containsExactly(0L, 50L, 250L, 1050L, 4250L, 7450L);
  }
}
