/** Spring Boot's caches, off the Java heap and warm after a restart. */
@NullMarked
package dev.heapsmith.spring;

import org.jspecify.annotations.NullMarked;
