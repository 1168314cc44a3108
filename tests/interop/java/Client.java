import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A client of the demo game that needs only the JDK: a plain socket and the data streams. */
final class Client implements Closeable {
    static final int LOGIN = 1;
    static final int SAY = 2;
    static final int EMOTE = 3;
    static final int REFUSED = 100;
    static final int WELCOME = 101;
    static final int SAID = 102;
    static final int EMOTED = 103;

    private static final int PATIENCE_MS = 20_000;

    private final Socket socket;
    private final DataInputStream in;
    private final DataOutputStream out;

    Client(int port) throws IOException {
        socket = new Socket("127.0.0.1", port);
        socket.setSoTimeout(PATIENCE_MS);
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
    }

    void sendGuestLogin(int map, String name) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream fields = new DataOutputStream(bytes);
        fields.writeInt(map);
        writeUtf(fields, name);
        writeUtf(fields, null);
        send(LOGIN, bytes.toByteArray());
    }

    void send(int opcode, byte[] fields) throws IOException {
        out.writeInt(Short.BYTES + fields.length);
        out.writeShort(opcode);
        out.write(fields);
        out.flush();
    }

    void sendKeepAlive() throws IOException {
        out.writeInt(0);
        out.flush();
    }

    /** Returns the fields of the next message, which must have the given opcode. */
    DataInputStream receive(int opcode) throws IOException {
        byte[] body = new byte[in.readInt()];
        in.readFully(body);
        DataInputStream message = new DataInputStream(new ByteArrayInputStream(body));
        int actual = message.readShort();
        if (actual != opcode) {
            String reason = actual == REFUSED ? ": " + readUtf(message) : "";
            throw new IOException("expected opcode " + opcode + ", got " + actual + reason);
        }
        return message;
    }

    /** Waits for the next byte, and says whether the stream ended cleanly instead. */
    boolean reachesEnd() throws IOException {
        return in.read() == -1;
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }

    /** Writes a {@code utf}: the JDK's modified UTF-8, with a {@code length} in place of the JDK's own size. */
    static void writeUtf(DataOutputStream to, String text) throws IOException {
        if (text == null) {
            writeLength(to, 0);
            return;
        }
        ByteArrayOutputStream sized = new ByteArrayOutputStream();
        new DataOutputStream(sized).writeUTF(text);
        byte[] encoded = Arrays.copyOfRange(sized.toByteArray(), Short.BYTES, sized.size());
        writeLength(to, encoded.length + 1);
        to.write(encoded);
    }

    /** Reads a {@code utf} through the JDK's decoder, which rejects the four-byte forms of standard UTF-8. */
    static String readUtf(DataInputStream from) throws IOException {
        int size = readLength(from) - 1;
        if (size < 0) {
            return null;
        }
        byte[] sized = ByteBuffer.allocate(Short.BYTES + size).putShort((short) size).array();
        from.readFully(sized, Short.BYTES, size);
        return new DataInputStream(new ByteArrayInputStream(sized)).readUTF();
    }

    private static void writeLength(DataOutputStream to, int length) throws IOException {
        if (length < 0x80) {
            to.writeByte(0x80 | length);
        } else if (length < 0x4000) {
            to.writeShort(0x4000 | length);
        } else {
            to.writeInt(0x20000000 | length);
        }
    }

    private static int readLength(DataInputStream from) throws IOException {
        int first = from.readUnsignedByte();
        if (first >= 0x80) {
            return first & 0x7F;
        } else if (first >= 0x40) {
            return (first & 0x3F) << 8 | from.readUnsignedByte();
        } else if (first >= 0x20) {
            return (first & 0x1F) << 24 | from.readUnsignedByte() << 16 | from.readUnsignedShort();
        }
        throw new IOException("no length starts with the byte " + first);
    }
}
