package dev.heapsmith.pool.page;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.testkit.Concurrently;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class BiasTest {
  @Test
  void aRevokerWaitsForTheOwnerToLeave() throws InterruptedException {
    Bias bias = new Bias(0) {};
    bias.owner = Thread.currentThread();
    bias.biased = new long[1];
    bias.inside = 1;
    Thread revoker = Thread.ofPlatform().start(() -> Bias.revoke(List.of(bias)));
    Concurrently.await("it waits", () -> revoker.getState() == Thread.State.TIMED_WAITING);
    assertThat(bias.biased).isSameAs(Stacks.NONE);
    bias.inside = 0;
    assertThat(revoker.join(Duration.ofSeconds(10))).isTrue();
  }
}
