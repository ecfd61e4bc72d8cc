from dataclasses import replace

import pydicom
from archives import drop_connection
from pynetdicom.dimse import DIMSEServiceProvider

from brainmri_core.pacs.send import Outcome, send_files


def test_each_file_gets_the_archives_own_answer(archive, files):
    statuses = iter([0x0000, 0xB000, 0xA700, 0xC123, 0x0000])
    archive.status_for = lambda dataset, event: next(statuses)
    receipts = list(send_files(archive.server, files[:5]))
    assert [receipt.path for receipt in receipts] == files[:5]
    assert [receipt.is_stored for receipt in receipts] == [True, True, False, False, True]
    assert receipts[1].text == "stored with a warning: coercion of data elements (status 0xB000)"
    assert receipts[2].text == "refused: out of resources (status 0xA700)"
    assert archive.stored[0].PixelData == pydicom.dcmread(files[0]).PixelData


def test_files_that_cannot_go_do_not_stop_the_rest(archive, files):
    files[0].write_text("not DICOM")
    files[1].write_bytes(files[1].read_bytes()[:-100])
    files[2].unlink()
    dataset = pydicom.dcmread(files[3])
    dataset.SOPClassUID = pydicom.uid.CTImageStorage
    dataset.save_as(files[3])
    texts = {receipt.path: receipt.text for receipt in send_files(archive.server, files)}
    assert [texts[path] for path in files] == [
        "not sent: it is not a DICOM file",
        "not sent: it is cut off",
        "not sent: No such file or directory",
        "refused: the archive does not take CT Image Storage as Explicit VR Little Endian",
        "stored",
        "stored",
    ]
    assert len(archive.stored) == 2


def test_a_file_without_an_answer_is_not_called_stored(archive, files):
    def fail_at_the_second(how):
        archive.stored.clear()
        archive.status_for = lambda dataset, event: how(event) if archive.stored else 0
        return list(send_files(replace(archive.server, timeout_s=1), files[:3]))

    for how, cause in ((drop_connection, "broke off"), (lambda event: archive.stopped.wait(), "timed out")):
        receipts = fail_at_the_second(how)
        assert [receipt.outcome for receipt in receipts] == [Outcome.STORED, Outcome.UNCONFIRMED, Outcome.NOT_SENT]
        assert cause in receipts[1].reason


def test_an_answer_is_not_lost_to_a_background_thread_that_pauses_late(archive, files, monkeypatch):
    send = DIMSEServiceProvider.send_msg

    def send_and_poll(dimse, *message):
        send(dimse, *message)
        if dimse.assoc.is_requestor:
            dimse.msg_queue.put(dimse.msg_queue.get(timeout=30))  # the answer has come
            dimse.get_msg(block=False)

    monkeypatch.setattr(DIMSEServiceProvider, "send_msg", send_and_poll)
    receipts = send_files(replace(archive.server, timeout_s=5), files[:2])
    assert [receipt.outcome for receipt in receipts] == [Outcome.STORED] * 2
