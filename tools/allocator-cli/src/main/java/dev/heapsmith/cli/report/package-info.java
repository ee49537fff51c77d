/** Turns results into tables, CSV, JSON and HTML. */
@NullMarked
package dev.heapsmith.cli.report;

import org.jspecify.annotations.NullMarked;
