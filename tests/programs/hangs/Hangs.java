import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Hangs CASE: gets stuck in that way, or with "idle", has pools with nothing to do. */
public class Hangs {
    static final Phaser bothBegan = new Phaser(2);

    static void transfer(Object first, Object second) {
        synchronized (first) {
            bothBegan.arriveAndAwaitAdvance();
            synchronized (second) {
                System.exit(1);
            }
        }
    }

    static void reserve(Lock first, Lock second) {
        first.lock();
        bothBegan.arriveAndAwaitAdvance();
        second.lock();
    }

    static int render(ExecutorService pool) throws Exception {
        bothBegan.arriveAndAwaitAdvance();
        return pool.submit(() -> 1).get();
    }

    static class Codec {
        static final int TURN = bothBegan.arriveAndAwaitAdvance();
        static final Object FORMAT = new Format();
    }

    static class Format {
        static final int TURN = bothBegan.arriveAndAwaitAdvance();
        static final Object CODEC = new Codec();
    }

    public static void main(String[] arguments) throws Exception {
        Lock a = new ReentrantLock(), b = new ReentrantLock();
        ExecutorService pool = Executors.newFixedThreadPool(2);
        if (arguments[0].equals("cycle")) {
            new Thread(() -> transfer(a, b), "debit").start();
            new Thread(() -> transfer(b, a), "credit").start();
        } else if (arguments[0].equals("locks")) {
            new Thread(() -> reserve(a, b), "debit").start();
            new Thread(() -> reserve(b, a), "credit").start();
        } else if (arguments[0].equals("classes")) {
            pool.submit(() -> new Codec());
            pool.submit(() -> new Format());
        } else if (arguments[0].equals("pool")) {
            pool.submit(() -> render(pool));
            pool.submit(() -> render(pool));
        } else {
            pool.submit(() -> 1).get();
            ForkJoinPool.commonPool().submit(() -> 1).get();
            Executors.newScheduledThreadPool(2).schedule(() -> 1, 1, TimeUnit.HOURS);
            new CompletableFuture<Integer>().get();
        }
    }
}
