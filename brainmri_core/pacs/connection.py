"""One association with an archive, which can be cancelled at any moment and says why it failed.

pynetdicom's calls block, and it logs the cause of a failure instead of raising it. So the socket is opened here, and
each blocking call runs in a thread of its own while the caller reports progress and watches the clock.
"""

import contextlib
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from typing import Any

from pydicom import Dataset
from pynetdicom import AE, _config, build_context, build_role, evt
from pynetdicom.association import Association
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RJ, P_DATA_TF
from pynetdicom.presentation import PresentationContext
from pynetdicom.transport import T_CONNECT, AddressInformation, AssociationSocket

from ..errors import Progress, no_progress
from . import tls
from .server import PacsError, Server

# By default pynetdicom logs every query and answer, with the patients' names.
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False
_config.LOG_HANDLER_LEVEL = "none"

MOST_CONTEXTS = 128  # DICOM's limit on the pairs of SOP class and transfer syntax in one association
LARGEST_PACKET = 1 << 18
_VERIFICATION = "1.2.840.10008.1.1"
_CHECK_EVERY_S = 0.05


class Connection:
    """Made by `connect`. `check` is called all the while that the archive is waited for, and raises to cancel."""

    association: Association

    def __init__(self, server: Server, check: Callable[[], None]) -> None:
        self.server = server
        self.own_host = self.archive_host = ""  # the IP addresses of its two ends
        self._check = check
        self._last_traffic = time.monotonic()
        self._answer: A_ASSOCIATE_AC | A_ASSOCIATE_RJ | None = None
        self._has_served = False

    def wait_for[Value](self, call: Callable[[], Value]) -> Value:
        """Make a blocking call. The time-out counts silence, so a slow transfer that keeps moving is never cut off."""
        outcome: Future[Value] = Future()

        def work() -> None:
            try:
                outcome.set_result(call())
            except Exception as error:  # raised again in the caller's thread
                outcome.set_exception(error)

        self._check()
        self._last_traffic = time.monotonic()
        threading.Thread(target=work, daemon=True).start()
        while wait([outcome], _CHECK_EVERY_S).not_done:
            self._check()
            if time.monotonic() - self._last_traffic > self.server.timeout_s:
                raise PacsError(f"{self.server} timed out: it did not answer for {self.server.timeout_s:g} s")
        return outcome.result()

    def status_of(self, request: Callable[[], Dataset]) -> Dataset:
        """Wait for a request that ends with a status from the archive."""
        try:
            status = self.wait_for(request)
        except RuntimeError:  # how pynetdicom refuses a request on an association that has ended
            if self.association.is_established:
                raise
            status = Dataset()
        if "Status" in status:
            return status
        # Some archives let a stranger connect, and hang up at the first request.
        advice = "" if self._has_served else f" at once. Check that it knows {self.server.own_ae_title}"
        raise PacsError(f"the connection to {self.server} broke off{advice}")

    def note_traffic(self, event: evt.Event) -> None:
        self._last_traffic = time.monotonic()

    def accepts(self, sop_class: str) -> bool:
        return any(context.abstract_syntax == sop_class for context in self.association.accepted_contexts)

    def open_socket(self) -> socket.socket:
        server = self.server
        context = tls.client_context(server) if server.tls else None
        try:
            opened = socket.create_connection((server.host, server.port), server.timeout_s)
            self.own_host, self.archive_host = opened.getsockname()[0], opened.getpeername()[0]
            return context.wrap_socket(opened, server_hostname=server.host) if context else opened
        except (OSError, UnicodeError) as error:
            raise PacsError(f"cannot connect to {server}: {self._why_not_connected(error)}") from error

    def _why_not_connected(self, error: Exception) -> str:
        match error:
            case ssl.SSLCertVerificationError():
                return f"its certificate is not trusted ({error.verify_message})"
            case socket.gaierror() | UnicodeError():
                return f"no host is called {self.server.host}"
            case ConnectionRefusedError():
                return "the connection was refused. Check the host and the port, and that the archive is running"
            case TimeoutError():
                return f"it timed out after {self.server.timeout_s:g} s"
        if self.archive_host:
            return f"TLS could not be agreed. Check that the archive uses TLS on port {self.server.port}"
        return str(getattr(error, "strerror", None) or error)

    def note_answer(self, event: evt.Event) -> None:
        if isinstance(event.pdu, A_ASSOCIATE_AC | A_ASSOCIATE_RJ):
            self._answer = event.pdu
        self._has_served |= isinstance(event.pdu, P_DATA_TF)

    def why_not_associated(self, service: str) -> PacsError:
        server = self.server
        if isinstance(self._answer, A_ASSOCIATE_RJ):
            advice = f"Check that its AE title is {server.ae_title}, and that it knows {server.own_ae_title}"
            is_temporary = self._answer.result == 2
            reason = self._answer.reason_str[:1].lower() + self._answer.reason_str[1:]
            return PacsError(f"{server} refused us: {reason}. {'Try again later' if is_temporary else advice}")
        if self._answer:
            return PacsError(f"{server} does not offer {service}")
        advice = "It may want this machine's certificate" if server.tls else "Check the port, and whether it needs TLS"
        return PacsError(f"{server} closed the connection without a DICOM answer. {advice}")


@contextlib.contextmanager
def connect(
    server: Server,
    service: str,
    contexts: Sequence[PresentationContext],
    check: Callable[[], None],
    receiving: Sequence[str] = (),
) -> Iterator[Connection]:
    """`service` says in a user's words what the contexts are for; `receiving` are the SOP classes of a C-GET."""
    connection = Connection(server, check)
    entity = _Caller(server.own_ae_title, connection.wait_for(connection.open_socket))
    entity.dimse_timeout = entity.network_timeout = None  # `wait_for` keeps the time
    entity.acse_timeout = server.timeout_s + 1

    def associate() -> Association:
        return entity.associate(
            connection.archive_host,
            server.port,
            contexts=list(contexts),
            ae_title=server.ae_title,
            max_pdu=LARGEST_PACKET,
            ext_neg=[build_role(sop_class, scp_role=True) for sop_class in receiving],
            evt_handlers=[*traffic_handlers(connection), (evt.EVT_PDU_RECV, connection.note_answer)],
        )

    try:
        connection.association = connection.wait_for(associate)
        if not connection.association.is_established:
            raise connection.why_not_associated(service)
        yield connection
        with contextlib.suppress(PacsError):  # the work is done, whether or not the archive says goodbye
            connection.wait_for(connection.association.release)
    finally:
        entity.hang_up()


def echo(server: Server, progress: Progress = no_progress) -> None:
    """Check that the archive answers, or raise the reason why not."""
    contexts = [build_context(_VERIFICATION)]
    with connect(server, "the connection test (C-ECHO)", contexts, lambda: progress(0, 0)) as connection:
        status = connection.status_of(connection.association.send_c_echo)
        if status.Status:
            raise PacsError(f"{server} failed the connection test: {describe_status(status, {})}")


def describe_status(status: Dataset, meanings: dict[int, tuple[str, str]]) -> str:
    """The archive's status as words and number. Its own comment is left out, as that can name the patient."""
    _, meaning = meanings.get(status.Status, ("", ""))
    return f"{meaning.lower().removeprefix('refused: ') or 'no reason given'} (status 0x{status.Status:04X})"


def traffic_handlers(connection: Connection) -> list[Any]:
    return [
        (evt.EVT_DATA_RECV, connection.note_traffic),
        (evt.EVT_DATA_SENT, connection.note_traffic),
        (evt.EVT_DATA_SENT, _acknowledge_at_once),
    ]


def prepare_socket(opened: socket.socket) -> None:
    opened.settimeout(None)
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


def _acknowledge_at_once(event: evt.Event) -> None:
    """Many archives send a message in pieces and wait for each to be acknowledged, which Linux delays by 40 ms.

    Linux returns to delaying whenever we have sent something. Other systems have no such switch.
    """
    transport = event.assoc.dul.socket
    if hasattr(socket, "TCP_QUICKACK") and transport and transport.socket:
        transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, True)


def cut_off(opened: socket.socket) -> None:
    """End a connection from any thread. Unlike `close`, this wakes a thread that is reading from it."""
    with contextlib.suppress(OSError):  # it has ended already
        socket.socket.shutdown(opened, socket.SHUT_RDWR)


class _AnswersForTheCaller(DIMSEServiceProvider):
    """Only a call that waits for an answer gets one.

    pynetdicom's background thread polls for messages too. On a busy machine it can pause too late, and drop the answer.
    """

    def get_msg(self, block: bool = False) -> Any:
        return super().get_msg(block=True) if block else (None, None)


class _Caller(AE):
    """An application entity that uses a socket which is connected already."""

    def __init__(self, ae_title: str, opened: socket.socket) -> None:
        super().__init__(ae_title)
        prepare_socket(opened)
        self._opened = opened
        self._association: Association | None = None

    def _create_socket(self, assoc: Association, address: AddressInformation, tls_args: Any) -> AssociationSocket:
        self._association = assoc
        assoc.dimse = _AnswersForTheCaller(assoc)
        return _ConnectedSocket(assoc, address, self._opened)

    def hang_up(self) -> None:
        cut_off(self._opened)
        if association := self._association:
            association.dul.kill_dul()
            association.kill()
            if association.is_alive():
                association.join()
            association.dimse.msg_queue.put((None, None))  # ends a call that still waits for an answer
        self._opened.close()


class _ConnectedSocket(AssociationSocket):
    def __init__(self, assoc: Association, address: AddressInformation, opened: socket.socket) -> None:
        self._opened = opened
        super().__init__(assoc, address=address)

    def _create_socket(self, address: AddressInformation) -> socket.socket:
        return self._opened

    def connect(self, primitive: T_CONNECT) -> None:
        self._is_connected = True
        primitive.result = "Evt2"  # "connection confirmed" in DICOM's state machine
        self.provider_queue.put(primitive)
        self._ready.set()
