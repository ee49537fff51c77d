/**
 * A seeded model of several heaps and their callers, on the public API alone.
 *
 * <p>A {@code Run} draws {@code Operation}s at random, and keeps what a caller would believe of
 * each heap ({@code Subject}) and each {@code Block}. It meets three kinds of trouble:
 *
 * <ol>
 *   <li>Something happens while a heap has left its lock to call a source or a handler: {@code
 *       Intrusions}.
 *   <li>One heap outlives another: heaps are opened, nested, closed and collected in any order.
 *   <li>An {@code Error} cuts a call short: one from a source or a handler, a real stack overflow,
 *       or a full Java heap.
 * </ol>
 *
 * <p>A seed repeats because one thread runs at a time, no heap has a purge timer, and no draw
 * depends on an address. Each {@code Hazard} says if it is an exception to that.
 */
package dev.heapsmith.tests.model;
