package dev.heapsmith;

/**
 * A value as it was written.
 *
 * @param origin where, for errors
 * @param inherited whether it came from {@code heapsmith.default}, and so may not apply
 */
record Setting(String value, String origin, boolean inherited) {}
