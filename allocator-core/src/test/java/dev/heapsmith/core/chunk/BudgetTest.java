package dev.heapsmith.core.chunk;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class BudgetTest {
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  private final Budget budget = new Budget();

  @Test
  void aPromiseCountsTowardsTheLimitUntilItIsSettled() {
    assertThat(budget.tryPromise(60, 100)).isTrue();
    assertThat(budget.tryPromise(41, 100)).isFalse();
    budget.settle(60, 50);
    assertThat(budget.reserved()).isEqualTo(50);
    assertThat(budget.tryPromise(51, 100)).isFalse();
    assertThat(budget.tryPromise(50, 100)).isTrue();
  }

  @Test
  void onlyACallThatMayHaveMadeRoomIsNews() {
    long seen = budget.version();
    budget.beginCall();
    budget.endCall(false);
    assertThat(budget.awaitNews(seen)).isFalse();
    budget.beginCall();
    CompletableFuture<Boolean> waiter = CompletableFuture.supplyAsync(() -> budget.awaitNews(seen));
    budget.endCall(true);
    assertThat(waiter).succeedsWithin(PATIENCE).isEqualTo(true);
  }

  @Test
  void aThreadThatHasMissedAChunkGetsNoTurnToFetchAnother() {
    long seen = budget.version();
    assertThat(budget.awaitTurn(seen)).isTrue();
    budget.beginCall();
    budget.endCall(true);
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
