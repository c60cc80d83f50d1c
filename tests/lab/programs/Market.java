// A shop with one problem, which the mode chooses. Usage: Market PORT MODE EASED BACKEND_URL
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

public class Market {
    static final int WORKERS = 16;
    static final Object stockLock = new Object();
    static final ReentrantLock rankingLock = new ReentrantLock();
    static final Map<Integer, String> products = new ConcurrentHashMap<>();
    static final ExecutorService handlers = Executors.newFixedThreadPool(WORKERS);
    static ExecutorService receipts;
    static boolean eased;
    static String backend;
    static int reserved, best;

    static int queryWarehouse() throws IOException {
        try (var body = URI.create(backend + "/stock").toURL().openStream()) {
            return body.readAllBytes().length;
        }
    }

    static int reserveStock() throws IOException {
        int count = eased ? queryWarehouse() : 0;
        synchronized (stockLock) {
            return reserved += eased ? count : queryWarehouse();
        }
    }

    static int scoreProducts() {
        int score = 1;
        for (int i = 0; i < 400_000; i++)
            score = (score * 31 + i) % 1_000_003;
        return score;
    }

    static int updateRanking() {
        int score = eased ? scoreProducts() : 0;
        rankingLock.lock();
        try {
            return best = Math.max(best, eased ? score : scoreProducts());
        } finally {
            rankingLock.unlock();
        }
    }

    static int mailReceipt() throws IOException {
        try (var body = URI.create(backend + "/mail").toURL().openStream()) {
            return body.readAllBytes().length;
        }
    }

    static int placeOrder() throws Exception {
        return receipts.submit(Market::mailReceipt).get();
    }

    static int fetchRates() throws IOException {
        try (var body = URI.create(backend + "/rates").toURL().openStream()) {
            return body.readAllBytes().length;
        }
    }

    static int buildCatalog() {
        var page = new ArrayList<String>();
        int first = ThreadLocalRandom.current().nextInt(800_000);
        for (int row = 0; row < (eased ? 20 : 2000); row++)
            page.add(products.get(first + row) + ":" + row);
        return String.join(",", page).length();
    }

    static int checkSession(Object peer) {
        return peer.toString().hashCode();
    }

    static void reportHealth() {
        new java.io.File(".").getFreeSpace();
    }

    static void sendQuote(SocketChannel peer) {
        try {
            var body = checkSession(peer.getRemoteAddress()) + " " + fetchRates();
            var head = "HTTP/1.1 200 OK\r\nContent-Length: " + body.length() + "\r\n\r\n";
            peer.write(ByteBuffer.wrap((head + body).getBytes()));
        } catch (IOException hungUp) {
            // The loop closes the channel when it next reads it.
        }
    }

    // A request is short enough to arrive in one piece.
    static void readRequest(SocketChannel peer) throws IOException {
        int size;
        try {
            size = peer.read(ByteBuffer.allocate(1024));
        } catch (IOException reset) {
            size = -1;
        }
        if (size < 0)
            peer.close();
        else if (size > 0 && eased)
            handlers.execute(() -> sendQuote(peer));
        else if (size > 0)
            sendQuote(peer);
    }

    static void runLoop(InetSocketAddress address) throws IOException {
        var selector = Selector.open();
        var listener = ServerSocketChannel.open().bind(address, 128);
        listener.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
        for (;; selector.selectedKeys().clear()) {
            selector.select();
            for (var key : selector.selectedKeys()) {
                if (key.channel() == listener)
                    listener.accept().configureBlocking(false)
                        .register(selector, SelectionKey.OP_READ);
                else
                    readRequest((SocketChannel) key.channel());
            }
        }
    }

    static void serve(InetSocketAddress address, Callable<Integer> action) throws IOException {
        var server = HttpServer.create(address, 128);
        server.setExecutor(handlers);
        server.createContext("/", exchange -> {
            try (exchange) {
                var body = checkSession(exchange.getRemoteAddress()) + " " + action.call();
                exchange.sendResponseHeaders(200, body.length());
                exchange.getResponseBody().write(body.getBytes());
            } catch (Exception failure) {
                throw new IOException(failure);
            }
        });
        server.start();
    }

    public static void main(String[] arguments) throws Exception {
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        var mode = arguments[1];
        eased = arguments[2].equals("1");
        backend = arguments[3];
        System.setProperty("sun.net.httpserver.nodelay", "true");
        System.setProperty("http.maxConnections", Integer.toString(WORKERS));
        receipts = Executors.newFixedThreadPool(eased ? WORKERS : 1);
        Executors.newScheduledThreadPool(4)
            .scheduleAtFixedRate(Market::reportHealth, 0, 250, TimeUnit.MILLISECONDS);
        for (int id = 0; mode.equals("gc-tail") && id < 900_000; id++)
            products.put(id, "product-" + id);
        switch (mode) {
            case "lock-call" -> serve(address, Market::reserveStock);
            case "lock-compute" -> serve(address, Market::updateRanking);
            case "one-consumer" -> serve(address, Market::placeOrder);
            case "healthy" -> serve(address, () -> 1);
            case "gc-tail" -> serve(address, Market::buildCatalog);
            default -> runLoop(address);
        }
    }
}
