import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.concurrent.Executors;

/** Makes a call for each request. Usage: Parcels PORT API_PORT THREADS (0 for no executor) */
public class Parcels {
    static final HttpClient CARRIER =
        HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    static byte[] trackParcel(URI api) throws IOException {
        try {
            return CARRIER.send(HttpRequest.newBuilder(api).build(), BodyHandlers.ofByteArray()).body();
        } catch (InterruptedException interruption) {
            throw new IOException(interruption);
        }
    }

    public static void main(String[] words) throws IOException {
        var api = URI.create("http://127.0.0.1:" + words[1]);
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(words[0])), 128);
        server.createContext("/", exchange -> {
            try (exchange) {
                byte[] place = trackParcel(api);
                exchange.sendResponseHeaders(200, place.length);
                exchange.getResponseBody().write(place);
            }
        });
        int threads = Integer.parseInt(words[2]);
        if (threads > 0)
            server.setExecutor(Executors.newFixedThreadPool(threads));
        server.start();
    }
}
