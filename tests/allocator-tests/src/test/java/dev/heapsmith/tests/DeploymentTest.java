package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.cache.Codec;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.FileInUseException;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Inspection;
import dev.heapsmith.testkit.Concurrently;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A cache's file from one process of a service to the next, by the recipes of the manual. */
class DeploymentTest extends InAFile {
  private static final byte[] PRICE = Codec.STRING.encode("price");

  private Instant now = Instant.parse("2027-01-01T00:00:00Z");

  private static OffHeapCache.Builder builder(Path file) {
    return OffHeapCache.builder(config("slab", MIB)).file(file);
  }

  /** Stores a price, reads its own file as a backup would, and closes when its input ends. */
  public static final class OldInstance {
    private OldInstance() {}

    public static void main(String[] args) throws IOException {
      Path file = Path.of(args[0]);
      try (OffHeapCache cache = builder(file).version("1").build()) {
        cache.put(PRICE, new byte[] {1});
        Files.readAllBytes(file);
        System.out.println("ready");
        System.in.readAllBytes();
        cache.put(PRICE, new byte[] {2});
      }
    }
  }

  private static Process startOld(Path file) throws IOException {
    List<String> options = List.of(Programs.NATIVE_ACCESS, "-XX:TieredStopAtLevel=1");
    Process old =
        new ProcessBuilder(Programs.java(options, OldInstance.class, file.toString()))
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    assertThat(old.inputReader(UTF_8).lines().anyMatch("ready"::equals)).isTrue();
    return old;
  }

  @Test
  @Tag("starts-a-jvm")
  @EnabledOnOs(OS.LINUX)
  void aNewProcessWaitsForTheOldAndServesWhatThatHeldLast() throws Exception {
    Process old = startOld(file);
    try {
      OffHeapCache.Builder builder = builder(file).version("1");
      assertThatThrownBy(builder::build)
          .isInstanceOf(FileInUseException.class)
          .hasMessageContainingAll(file.toString(), "another process");
      assertThatThrownBy(builder.lockTimeout(Duration.ofMillis(30))::build)
          .isInstanceOf(FileInUseException.class);
      builder.lockTimeout(ChronoUnit.FOREVER.getDuration());
      Thread.currentThread().interrupt();
      assertThatThrownBy(builder::build).isInstanceOf(FileInUseException.class);
      assertThat(Thread.interrupted()).isTrue();

      FutureTask<OffHeapCache> next = new FutureTask<>(builder::build);
      Thread waiter = Thread.ofPlatform().daemon().start(next);
      Concurrently.await("it waits", () -> waiter.getState() == Thread.State.TIMED_WAITING);
      old.getOutputStream().close();
      try (OffHeapCache cache = next.get()) {
        assertThat(cache.get(PRICE)).containsExactly(2);
      }
    } finally {
      old.destroyForcibly().waitFor();
    }
  }

  @Test
  @Tag("starts-a-jvm")
  @EnabledOnOs(OS.LINUX)
  void aCopyOfAnOpenFileIsNotTrustedInThePlaceOfOneThatAKillHasLeft() throws Exception {
    assumeThat(Files.getFileStore(folder).supportsFileAttributeView("user")).isTrue();
    Process old = startOld(file);
    byte[] backup;
    try {
      backup = Files.readAllBytes(file);
      // Twice, as the attribute changes after the header.
      awaitChange(awaitChange(backup));
    } finally {
      old.destroyForcibly().waitFor();
    }
    byte[] killed = Files.readAllBytes(file);
    Files.write(file, backup);
    assertThat(Inspection.of(file).state()).contains("copied while it was open");
    Files.write(file, killed);
    try (OffHeapCache cache = builder(file).version("1").build()) {
      assertThat(cache.get(PRICE)).containsExactly(1);
    }
  }

  @CanIgnoreReturnValue
  private byte[] awaitChange(byte[] former) {
    Concurrently.await("the file changes", () -> !Arrays.equals(contents(), former));
    return contents();
  }

  private byte[] contents() {
    return assertDoesNotThrow(() -> Files.readAllBytes(file));
  }

  private Path fileOf(String instance) {
    return folder.resolve("prices-" + instance);
  }

  private OffHeapCache start(String instance) {
    return builder(fileOf(instance)).version("1").build();
  }

  @Test
  @Tag("starts-a-jvm")
  @DisabledOnOs(OS.WINDOWS)
  void instancesThatOverlapKeepTheirOwnEntriesThoughTheOldOneRestarts() throws Exception {
    Process old = startOld(fileOf("old"));
    try (OffHeapCache cache = start("new")) {
      assertThat(cache.get(PRICE)).isNull();
      cache.put(PRICE, new byte[] {3});
      // Unlike the process's own method, this leaves its input open until it is dead.
      old.toHandle().destroyForcibly();
      old.waitFor();
      try (OffHeapCache restarted = start("old")) {
        assertThat(restarted.get(PRICE)).containsExactly(1);
      }
    } finally {
      old.destroyForcibly().waitFor();
    }
    try (OffHeapCache restarted = start("new")) {
      assertThat(restarted.get(PRICE)).containsExactly(3);
    }
  }

  @Test
  void aNewInstanceServesABackupAsItWasTaken() {
    try (OffHeapCache cache = start("old")) {
      cache.put(PRICE, new byte[] {1});
      cache.copyTo(fileOf("new"));
      cache.remove(PRICE);
    }
    try (OffHeapCache restored = start("new")) {
      assertThat(restored.get(PRICE)).containsExactly(1);
    }
  }

  @Test
  void aFileAndItsCopyServeOnlyTheVersionThatWroteThem() {
    Path copy = folder.resolve("copy");
    try (OffHeapCache cache = builder(file).version("1").build()) {
      cache.put(PRICE, new byte[] {1});
      cache.copyTo(copy);
    }
    try (OffHeapCache cache = builder(copy).version("1").build()) {
      assertThat(cache.get(PRICE)).containsExactly(1);
    }
    for (OffHeapCache.Builder other :
        List.of(builder(copy), builder(file).version("2"), builder(file).version("1"))) {
      try (OffHeapCache cache = other.build()) {
        assertThat(cache.size()).isZero();
        cache.put(PRICE, new byte[] {2});
      }
    }
  }

  /** Its marks then lie where the former entries did. */
  @Test
  void aNewVersionWithASmallerLimitFindsNothingOfTheOldFile() throws IOException {
    try (OffHeapCache cache = cache("slab", 4 * MIB, 0)) {
      put(cache, 3000, 1000);
    }
    builder(file).version("2").build().close();
    Runnable reopen = () -> builder(file).version("2").build().close();
    assertThat(Logs.of(HeapFile.class, reopen)).isEmpty();
    assertThat(Files.size(file)).isLessThan(2 * MIB);
  }

  @Test
  void aForeignFileIsNotTakenForOneThatIsInUse() throws IOException {
    Files.writeString(file, "a letter");
    assertThatThrownBy(builder(file).version("1")::build)
        .isExactlyInstanceOf(UncheckedIOException.class);
    assertThat(file).hasContent("a letter");
  }

  private OffHeapCache withLifetime(@Nullable Duration lifetime) {
    OffHeapCache.Builder builder = builder(file).clock(() -> now);
    return (lifetime == null ? builder : builder.expireAfterWrite(lifetime)).build();
  }

  private List<String> keysAfter(long minutes, OffHeapCache cache) {
    now = now.plus(Duration.ofMinutes(minutes));
    return Stream.of("old", "own", "new")
        .filter(key -> cache.get(Codec.STRING.encode(key)) != null)
        .toList();
  }

  @Test
  void oldEntriesGetALifetimeThatADeploymentAddsAndNoRestartRenewsIt() {
    try (OffHeapCache cache = withLifetime(null)) {
      cache.put(Codec.STRING.encode("old"), PRICE);
      cache.put(Codec.STRING.encode("own"), PRICE, Duration.ofDays(1));
    }
    try (OffHeapCache cache = withLifetime(Duration.ofMinutes(5))) {
      cache.put(Codec.STRING.encode("new"), PRICE, ChronoUnit.FOREVER.getDuration());
      assertThat(keysAfter(4, cache)).containsExactly("old", "own", "new");
    }
    try (OffHeapCache cache = withLifetime(Duration.ofMinutes(5))) {
      assertThat(keysAfter(0, cache)).containsExactly("old", "own", "new");
      assertThat(keysAfter(1, cache)).containsExactly("own", "new");
    }
  }

  @Test
  void oldEntriesGetALifetimeThatADeploymentShortens() {
    try (OffHeapCache cache = withLifetime(Duration.ofHours(1))) {
      cache.put(Codec.STRING.encode("old"), PRICE);
      cache.put(Codec.STRING.encode("own"), PRICE, Duration.ofDays(1));
    }
    try (OffHeapCache cache = withLifetime(Duration.ofMinutes(5))) {
      assertThat(keysAfter(4, cache)).containsExactly("old", "own");
    }
    try (OffHeapCache cache = withLifetime(Duration.ofMinutes(5))) {
      assertThat(keysAfter(1, cache)).containsExactly("own");
    }
  }
}
