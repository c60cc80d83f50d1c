import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Sixteen request threads call into a pool of two, whose tasks sleep. Prints requests a second.
 * Usage: Shop SECONDS SLEEP_MS
 */
public class Shop {
    static final int HANDLERS = 16;

    static Void queryBackend(long sleepMs) throws InterruptedException {
        Thread.sleep(sleepMs);
        return null;
    }

    static long handleRequests(ExecutorService backend, long sleepMs, long end) throws Exception {
        long served = 0;
        for (; System.nanoTime() < end; served++) {
            backend.submit(() -> queryBackend(sleepMs)).get();
        }
        return served;
    }

    public static void main(String[] arguments) throws Exception {
        long length = (long) (Double.parseDouble(arguments[0]) * TimeUnit.SECONDS.toNanos(1));
        long sleepMs = Long.parseLong(arguments[1]);
        ExecutorService backend = Executors.newFixedThreadPool(2);
        ExecutorService handlers = Executors.newFixedThreadPool(HANDLERS);

        long start = System.nanoTime();
        List<Future<Long>> counts = new ArrayList<>();
        for (int i = 0; i < HANDLERS; i++) {
            counts.add(handlers.submit(() -> handleRequests(backend, sleepMs, start + length)));
        }
        long served = 0;
        for (Future<Long> count : counts) {
            served += count.get();
        }
        System.out.println(served * 1e9 / (System.nanoTime() - start));
        handlers.shutdown();
        backend.shutdown();
    }
}
