/**
 * Waiting, timers, and guards for the stack.
 *
 * <p>{@code Waiting} is how one thread waits for another. {@code Waiters} wait for flags that are
 * cleared by plain stores, and a {@code Turn} is a fair lock that may be held across a user's
 * source. {@code PurgeTimer} runs each heap's periodic work. {@code Headroom} makes a stack
 * overflow happen before a slow path and not inside it, and {@code OutOfLine} keeps that path from
 * being inlined. {@code UpcallWatchdog} adds {@code SpareCarriers} while calls from C have pinned
 * all the others.
 *
 * <p>Invariant: an interrupt ends no wait, and stays set. Nothing here knows of heaps.
 */
@NullMarked
package dev.heapsmith.core.sync;

import org.jspecify.annotations.NullMarked;
