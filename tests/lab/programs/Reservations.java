// Purges expired reservations every second, beside a large table that stays.
// Usage: Reservations PORT CALLS_COLLECTOR
import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

public class Reservations {
    static final int ITEMS = 600_000;
    static final Map<Integer, String> names = new ConcurrentHashMap<>();
    static final Map<Integer, Long> deadlines = new ConcurrentHashMap<>();

    static void purgeExpired(boolean callsCollector) {
        long now = System.currentTimeMillis();
        deadlines.values().removeIf(deadline -> deadline < now);
        if (callsCollector)
            System.gc();
    }

    public static void main(String[] arguments) throws Exception {
        for (int item = 0; item < ITEMS; item++)
            names.put(item, "item " + item);
        Executors.newSingleThreadScheduledExecutor().scheduleWithFixedDelay(
            () -> purgeExpired(arguments[1].equals("1")), 0, 1, TimeUnit.SECONDS);

        System.setProperty("sun.net.httpserver.nodelay", "true");
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        var server = HttpServer.create(address, 512);
        server.setExecutor(Executors.newFixedThreadPool(8));
        server.createContext("/", exchange -> {
            int item = ThreadLocalRandom.current().nextInt(ITEMS);
            deadlines.put(item, System.currentTimeMillis() + 500);
            byte[] name = names.get(item).getBytes();
            exchange.sendResponseHeaders(200, name.length);
            exchange.getResponseBody().write(name);
            exchange.close();
        });
        server.start();
    }
}
