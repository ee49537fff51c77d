/**
 * jcstress tests of each hand-over between threads. An actor's result is "ok", or says what went
 * wrong.
 */
@NullMarked
package dev.heapsmith.races;

import org.jspecify.annotations.NullMarked;
