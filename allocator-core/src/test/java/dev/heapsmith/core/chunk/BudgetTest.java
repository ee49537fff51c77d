package dev.heapsmith.core.chunk;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class BudgetTest {
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  private final Budget budget = new Budget();

  @Test
  void aReservationCountsTowardsTheLimitUntilItIsSettled() {
    assertThat(budget.tryReserve(60, 100)).isTrue();
    assertThat(budget.tryReserve(41, 100)).isFalse();
    budget.settle(60, 50);
    assertThat(budget.reserved()).isEqualTo(50);
    assertThat(budget.tryReserve(51, 100)).isFalse();
    assertThat(budget.tryReserve(50, 100)).isTrue();
  }

  @Test
  void onlyACallThatMayHaveMadeRoomCountsAsAChange() {
    long seen = budget.version();
    budget.beginInFlight();
    budget.endInFlight(false);
    assertThat(budget.awaitInFlightChanges(seen)).isFalse();
    budget.beginInFlight();
    CompletableFuture<Boolean> waiter =
        CompletableFuture.supplyAsync(() -> budget.awaitInFlightChanges(seen));
    budget.endInFlight(true);
    assertThat(waiter).succeedsWithin(PATIENCE).isEqualTo(true);
  }

  @Test
  void aThreadThatHasMissedAChunkGetsNoTurnToFetchAnother() {
    long seen = budget.version();
    assertThat(budget.awaitTurn(seen)).isTrue();
    budget.beginInFlight();
    budget.endInFlight(true);
    assertThat(budget.awaitTurn(seen)).isFalse();
  }

  @Test
  void anOverdueTurnIsGivenOutAgain() {
    assertThat(budget.awaitTurn(0)).isTrue();
    assertThat(CompletableFuture.supplyAsync(() -> budget.awaitTurn(0)))
        .succeedsWithin(PATIENCE)
        .isEqualTo(true);
  }
}
