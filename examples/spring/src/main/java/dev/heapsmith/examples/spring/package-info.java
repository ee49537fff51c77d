/** A Spring Boot service whose cache is off the Java heap. None of its code names Heapsmith. */
@NullMarked
package dev.heapsmith.examples.spring;

import org.jspecify.annotations.NullMarked;
