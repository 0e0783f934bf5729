"""A mail with a bit of everything."""

MAIL = b"""Received: from relay.example.org by mx.example.com; Mon, 4 Jan 2027 09:00:00 +0000
From: Offers <offers@example.org>
To: inbox@example.com
Subject: =?iso-8859-1?q?D=E9j=E0_vu?=
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="b"

--b
Content-Type: text/plain; charset=iso-8859-1
Content-Transfer-Encoding: 8bit

Caf\xe9 ouvert
--b
Content-Type: text/plain; charset=koi8-r
Content-Transfer-Encoding: base64

8NLJ18XU
--b
Content-Type: text/html
Content-Transfer-Encoding: quoted-printable

<style>hidden {}</style><p>fr<b>e</b><!-- x -->e&nbsp;<a href=3D"https://pay.example.net/x">pri=
ze</a></p>after
--b
Content-Type: application/octet-stream; name="invoice.exe"

binary
--b--
"""
