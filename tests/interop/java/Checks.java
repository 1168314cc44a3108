import java.io.DataInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;

/**
 * Plays the demo game against 127.0.0.1:PORT. Prints "ok" or "not ok" for each check, and exits 1 if any
 * failed. The checks are one conversation between two guests, so a failure can bring down those after it.
 */
final class Checks {
    private static final int MAP = 1;
    private static final int UNKNOWN_OPCODE = 9999;
    private static final int BURST = 50;
    private static final String ALICE = "Alice🎮勇者";
    /** The longest name: 32 code points, and at 192 bytes long enough for a two-byte length. */
    private static final String BOB = "🐉".repeat(32);

    private final int port;
    private Guest alice;
    private Guest bob;
    private boolean failed;

    private record Guest(Client client, int number) { }

    private interface Check {
        void run() throws IOException;
    }

    private Checks(int port) {
        this.port = port;
    }

    public static void main(String[] args) {
        Checks checks = new Checks(Integer.parseInt(args[0]));
        checks.run("two guests with emoji and CJK names are welcomed", checks::guestsAreWelcomed);
        checks.run("SAY reaches both in order", () -> checks.bothHear(Client.SAY, Client.SAID));
        checks.run("EMOTE reaches both in order", () -> checks.bothHear(Client.EMOTE, Client.EMOTED));
        checks.run("SAY and EMOTE keep their order when mixed", checks::mixedMessagesKeepTheirOrder);
        checks.run("a keep-alive is accepted and not answered", checks::keepAliveIsAccepted);
        checks.run("a name that differs only in case is refused, then closed", checks::sameNameIsRefused);
        checks.run("an unknown opcode is refused, then closed", checks::unknownOpcodeIsRefused);
        System.exit(checks.failed ? 1 : 0);
    }

    private void run(String promise, Check check) {
        try {
            check.run();
            System.out.println("ok - " + promise);
        } catch (IOException | RuntimeException | AssertionError error) {
            failed = true;
            System.out.println("not ok - " + promise + ": " + error);
        }
    }

    private void guestsAreWelcomed() throws IOException {
        alice = logIn(ALICE);
        bob = logIn(BOB);
        require(alice.number() != bob.number(), "both guests have the number " + alice.number());
    }

    private void bothHear(int request, int reply) throws IOException {
        for (Guest sender : List.of(alice, bob)) {
            for (int line = 0; line < BURST; line++) {
                say(sender, request, "line " + line);
            }
            for (int line = 0; line < BURST; line++) {
                expectBothHear(sender, reply, "line " + line);
            }
        }
    }

    private void mixedMessagesKeepTheirOrder() throws IOException {
        say(alice, Client.SAY, "你好\0");
        say(alice, Client.EMOTE, "👋");
        say(alice, Client.SAY, "");
        expectBothHear(alice, Client.SAID, "你好\0");
        expectBothHear(alice, Client.EMOTED, "👋");
        expectBothHear(alice, Client.SAID, "");
    }

    private void keepAliveIsAccepted() throws IOException {
        bob.client().sendKeepAlive();
        say(bob, Client.SAY, "still here");
        expectBothHear(bob, Client.SAID, "still here");
    }

    private void sameNameIsRefused() throws IOException {
        try (Client twin = new Client(port)) {
            twin.sendGuestLogin(MAP, ALICE.toUpperCase(Locale.ROOT));
            expectRefusalThenClose(twin);
        }
        say(alice, Client.SAY, "the name is still mine");
        expectBothHear(alice, Client.SAID, "the name is still mine");
    }

    private void unknownOpcodeIsRefused() throws IOException {
        say(bob, UNKNOWN_OPCODE, "");
        expectRefusalThenClose(bob.client());
        say(alice, Client.SAY, "alone now");
        expectHears(alice, alice, Client.SAID, "alone now");
    }

    private Guest logIn(String name) throws IOException {
        Client client = new Client(port);
        client.sendGuestLogin(MAP, name);
        DataInputStream welcome = client.receive(Client.WELCOME);
        Guest guest = new Guest(client, welcome.readInt());
        expectEqual("the map", MAP, welcome.readInt());
        expectEqual("bytes after WELCOME", 0, welcome.available());
        return guest;
    }

    private static void say(Guest sender, int opcode, String text) throws IOException {
        sender.client().send(opcode, text.getBytes(StandardCharsets.UTF_8));
    }

    private void expectBothHear(Guest sender, int opcode, String text) throws IOException {
        expectHears(alice, sender, opcode, text);
        expectHears(bob, sender, opcode, text);
    }

    private static void expectHears(Guest listener, Guest sender, int opcode, String text) throws IOException {
        DataInputStream message = listener.client().receive(opcode);
        expectEqual("the sender's number", sender.number(), message.readInt());
        expectEqual("the text", text, new String(message.readAllBytes(), StandardCharsets.UTF_8));
    }

    private static void expectRefusalThenClose(Client client) throws IOException {
        DataInputStream refusal = client.receive(Client.REFUSED);
        String reason = Client.readUtf(refusal);
        require(reason != null && !reason.isEmpty(), "REFUSED gave no reason");
        expectEqual("bytes after the reason", 0, refusal.available());
        require(client.reachesEnd(), "the server sent more after REFUSED");
    }

    private static void expectEqual(String what, Object expected, Object actual) {
        require(expected.equals(actual), what + ": expected " + expected + ", got " + actual);
    }

    private static void require(boolean condition, String complaint) {
        if (!condition) {
            throw new AssertionError(complaint);
        }
    }
}
