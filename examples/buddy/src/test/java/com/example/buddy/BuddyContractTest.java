package com.example.buddy;

import dev.heapsmith.testkit.HeapContract;

class BuddyContractTest extends HeapContract {
  BuddyContractTest() {
    super("buddy");
  }
}
