package dev.heapsmith.tests.model;

/** The calls of a source, as far as the model treats them differently. */
enum SourceCall {
  ACQUIRE,
  CAPACITY,
  /** {@code release}, {@code resize} or {@code purge}. */
  OTHER
}
