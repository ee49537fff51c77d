/**
 * The system's memory, and the sources that deal it out.
 *
 * <p>{@code Posix} and {@code LinuxFile} make the system calls. {@code Regions} maps addresses for
 * all heaps, where it can inside the window that the side {@code Tables} cover. An {@code
 * AddressSpace} deals those addresses to one heap. {@code SystemSource} serves callers that may
 * pass memory on to any heap, and {@code RegionSource} deals out one fixed segment. {@code Bits},
 * {@code Atomic} and {@code Bulk} read and write memory.
 *
 * <p>Invariant: an address space keeps a released chunk mapped, and gives it to no other heap while
 * its own is open. So an access that races with a release cannot fault or reach another heap.
 *
 * <p>Nothing here enforces {@code max-size}, or knows which blocks are live.
 */
@NullMarked
package dev.heapsmith.core.source;

import org.jspecify.annotations.NullMarked;
