import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * The plaza on Netty, started as {@code Plaza MAPS}: one event loop and pooled buffers. Each message is
 * encoded once, and every recipient is handed the same buffer, with one flush, once a tick.
 */
public final class Plaza {
    private static final int LOGIN = 1;
    private static final int WELCOME = 101;
    private static final int SAID = 102;
    private static final int FRAME_BYTES_MAX = 4 + 65536;
    private static final int BACKLOG = 4096;
    private static final int TICK_MS = 100;

    private static int nextNumber;

    private Plaza() { }

    private static final class GameMap {
        private final List<Channel> members = new ArrayList<>();
        private final List<ByteBuf> said = new ArrayList<>();

        void tick() {
            if (said.isEmpty()) {
                return;
            }
            ByteBuf batch = members.get(0).alloc().directBuffer(said.size() * said.get(0).readableBytes());
            for (ByteBuf frame : said) {
                batch.writeBytes(frame, 0, frame.readableBytes());
            }
            for (Channel member : members) {
                member.write(batch.retainedDuplicate(), member.voidPromise());
                member.flush();
            }
            batch.release();
            said.forEach(ByteBuf::release);
            said.clear();
        }
    }

    private static final class Player extends SimpleChannelInboundHandler<ByteBuf> {
        private final int number = nextNumber++;
        private final GameMap[] maps;
        private GameMap map;

        Player(GameMap[] maps) {
            this.maps = maps;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, ByteBuf in) {
            if (in.readShort() == LOGIN) {
                int index = in.readInt();
                map = maps[index];
                map.members.add(context.channel());
                ByteBuf welcome = context.alloc().buffer(14);
                context.writeAndFlush(welcome.writeInt(10).writeShort(WELCOME).writeInt(number).writeInt(index));
            } else {
                int size = in.readableBytes();
                ByteBuf frame = context.alloc().directBuffer(size + 10);
                map.said.add(frame.writeInt(size + 6).writeShort(SAID).writeInt(number).writeBytes(in));
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            context.close();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        GameMap[] maps = new GameMap[Integer.parseInt(args[0])];
        Arrays.setAll(maps, index -> new GameMap());
        EventLoopGroup loop = new NioEventLoopGroup(1);
        loop.scheduleAtFixedRate(() -> {
            for (GameMap map : maps) {
                map.tick();
            }
        }, TICK_MS, TICK_MS, TimeUnit.MILLISECONDS);
        Channel listener = new ServerBootstrap()
            .group(loop)
            .channel(NioServerSocketChannel.class)
            .option(ChannelOption.SO_BACKLOG, BACKLOG)
            .childOption(ChannelOption.TCP_NODELAY, true)
            .childHandler(new ChannelInitializer<Channel>() {
                @Override
                protected void initChannel(Channel channel) {
                    channel.pipeline()
                        .addLast(new LengthFieldBasedFrameDecoder(FRAME_BYTES_MAX, 0, 4, 0, 4), new Player(maps));
                }
            })
            .bind("127.0.0.1", 0)
            .sync()
            .channel();
        System.out.println("listening on tcp://127.0.0.1:" + ((InetSocketAddress) listener.localAddress()).getPort());
    }
}
