package com.example.buddy;

import dev.heapsmith.testkit.HeapContract;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(booleans = {false, true})
class BuddyContractTest extends HeapContract {
  BuddyContractTest(boolean debug) {
    super("buddy", "debug=" + debug, "debug-stack-depth=0");
  }
}
