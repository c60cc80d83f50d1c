import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;

/**
 * Makes two blocking calls at once for each request. Usage: Offers PORT API_PORT THREADS
 * With 0 threads of their own, the calls run in the common pool.
 */
public class Offers {
    static String fetch(URI address) {
        try (var reply = address.toURL().openStream()) {
            return new String(reply.readAllBytes());
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    public static void main(String[] words) throws Exception {
        var api = URI.create("http://127.0.0.1:" + words[1]);
        int threads = Integer.parseInt(words[2]);
        Executor calls = threads > 0 ? Executors.newFixedThreadPool(threads)
                                     : ForkJoinPool.commonPool();
        System.setProperty("sun.net.httpserver.nodelay", "true");
        System.setProperty("http.maxConnections", "64");
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(words[0]));
        var server = HttpServer.create(address, 99);
        server.setExecutor(Executors.newFixedThreadPool(32));
        server.createContext("/", exchange -> {
            var price = CompletableFuture.supplyAsync(() -> fetch(api.resolve("/price")), calls);
            var stock = CompletableFuture.supplyAsync(() -> fetch(api.resolve("/stock")), calls);
            byte[] body = (price.join() + stock.join()).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();
    }
}
