package dev.heapsmith.pool.page;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.testkit.Concurrently;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BiasedLockTest {
  private final BiasedLock lock = new BiasedLock(new long[0]);

  @Test
  void aRevokerWaitsForTheOwnerToLeave() throws InterruptedException {
    lock.owner = Thread.currentThread();
    lock.biased = new long[1];
    lock.inside = 1;
    Thread revoker = Thread.ofPlatform().start(() -> BiasedLock.revoke(List.of(lock)));
    Concurrently.await("it waits", () -> revoker.getState() == Thread.State.TIMED_WAITING);
    assertThat(lock.biased).isSameAs(lock.standIn);
    lock.inside = 0;
    assertThat(revoker.join(Duration.ofSeconds(10))).isTrue();
  }

  @Test
  void theRealLockAdmitsOneThreadAtATime() {
    long[] count = {0};
    Concurrently.run(
        4,
        thread ->
            IntStream.range(0, 50_000)
                .forEach(i -> lock.locked((cell, one) -> cell[0] += one, count, 1)));
    assertThat(count[0]).isEqualTo(200_000);
    assertThat(
            lock.locked(
                (same, _) ->
                    same.tryLocked((inner, zero) -> zero, same, 0) == BiasedLock.BUSY ? 1 : 0,
                lock,
                0))
        .isOne();
  }

  @Test
  void anErrorLeavesTheLockFreeAndDamaged() {
    lock.biased = new long[1];
    assertThatThrownBy(
            () ->
                lock.locked(
                    (_, zero) -> {
                      throw new StackOverflowError();
                    },
                    lock,
                    0))
        .isInstanceOf(StackOverflowError.class);
    assertThat(List.of(lock.damaged, lock.biased == lock.standIn)).containsOnly(true);
    assertThat(lock.tryLocked((_, seven) -> seven, lock, 7)).isEqualTo(7);
  }
}
