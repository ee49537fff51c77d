package dev.heapsmith.tests;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.core.Epochs;
import java.util.concurrent.CompletableFuture;

/** A thread that blocks inside a read until this is closed. */
final class OpenRead implements AutoCloseable {
  final Thread thread;
  private final CompletableFuture<Boolean> mayEnd = new CompletableFuture<>();

  OpenRead(Epochs epochs, boolean isVirtual) {
    CompletableFuture<Boolean> hasBegun = new CompletableFuture<>();
    Thread.Builder builder = isVirtual ? Thread.ofVirtual() : Thread.ofPlatform().daemon();
    thread =
        builder
            .name("slow-reader")
            .start(
                () -> {
                  try (var _ = epochs.read()) {
                    hasBegun.complete(true);
                    mayEnd.join();
                  } catch (RuntimeException e) {
                    hasBegun.completeExceptionally(e);
                  }
                });
    hasBegun.join();
  }

  /** Lets the read end, and does not wait for that. */
  void end() {
    mayEnd.complete(true);
  }

  @Override
  public void close() {
    end();
    Uninterruptibles.joinUninterruptibly(thread);
  }
}
