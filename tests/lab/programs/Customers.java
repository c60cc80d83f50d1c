// Keeps a cache of about 100 MB, and makes garbage for each request. Usage: Customers PORT
import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;

public class Customers {
    public static void main(String[] arguments) throws Exception {
        var cache = new ConcurrentHashMap<Integer, String>();
        for (int id = 0; id < 900_000; id++)
            cache.put(id, "customer-" + id);
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        var server = HttpServer.create(address, 99);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.createContext("/", exchange -> {
            var page = new ArrayList<String>();
            int first = ThreadLocalRandom.current().nextInt(800_000);
            for (int row = 0; row < 2000; row++)
                page.add(cache.get(first + row) + ":" + row);
            byte[] body = Integer.toString(String.join(",", page).length()).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();
    }
}
