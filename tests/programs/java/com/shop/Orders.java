package com.shop;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.vendor.Client;

/** Threads with known stacks. A comment marks each line that a test looks for. */
public class Orders {
    interface Job {
        void run() throws Exception;
    }

    static final long FOREVER = 1_000_000_000;
    static final Object monitor = new Object(), signal = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static final ReentrantReadWriteLock table = new ReentrantReadWriteLock();
    static final CountDownLatch held = new CountDownLatch(1);
    static volatile long total;
    static volatile Object kept;

    static void start(String name, Job job) {
        new Thread(() -> {
            try {
                job.run(); // start
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        }, name).start();
    }

    static void hold() throws Exception {
        lock.lock();
        table.writeLock().lock();
        synchronized (monitor) {
            held.countDown();
            Client.fetch(FOREVER); // hold
        }
    }

    static void enter() {
        synchronized (monitor) { total++; } // enter
    }

    static void await() throws Exception {
        synchronized (signal) {
            signal.wait(); // await
        }
    }

    static void descend(int depth) throws Exception {
        if (depth > 0)
            descend(depth - 1);
        else
            Client.fetch(FOREVER);
    }

    static void block() throws Exception {
        start("holder-of-all-the-locks", Orders::hold);
        held.await();
        start("monitor-waiter", Orders::enter);
        start("lock-waiter", lock::lock);
        start("read-waiter", table.readLock()::lock);
        start("signal-waiter", Orders::await);
        start("permit-waiter", new Semaphore(0)::acquire);
        start("queue-waiter", new LinkedBlockingQueue<>()::take);
        start("input-reader", System.in::read);
        start("deep-\u00e9\u4e16-stack-\ud83d\ude00", () -> descend(300));
        Executors.newFixedThreadPool(1).submit(() -> total++).get();
    }

    static long checksum(long sum) {
        for (long i = 0; i < 20_000; i++) { sum = sum * 31 + (sum >>> 7); } // checksum
        return sum;
    }

    static long price(long sum) {
        return checksum(sum) + 1; // price
    }

    static void place() {
        total = price(total); // place
    }

    static void compute() {
        for (;;)
            place(); // compute
    }

    static void napLeft() {
        LockSupport.parkNanos(200_000); // napLeft
    }

    static void napRight() throws Exception {
        Client.fetch(1); // napRight
    }

    /** Each wait leaves its return addresses in the dead slots of the other's frames. */
    static void alternate() throws Exception {
        for (;;) {
            napLeft(); // left
            napRight(); // right
        }
    }

    static void contend() throws Exception {
        for (;;) {
            synchronized (signal) { Client.fetch(1); } // contend
            Client.fetch(1);
        }
    }

    static void allocate() {
        for (;;)
            kept = new long[4096]; // allocate
    }

    public static void main(String[] arguments) throws Exception {
        for (String scene : arguments) {
            switch (scene) {
                case "block" -> block();
                case "compute" -> start("computer", Orders::compute);
                case "alternate" -> start("alternator", Orders::alternate);
                case "contend" -> start("contender", Orders::contend);
                case "allocate" -> start("allocator", Orders::allocate);
                default -> throw new IllegalArgumentException(scene);
            }
        }
        System.out.println("ready");
    }
}
