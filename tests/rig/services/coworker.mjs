// The npm package oidc-provider, set up as Coworker's OAuth server. It prints its address, and ends with its stdin.
// POST /control replaces `control`, and GET /control gives what has happened since.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const { default: Provider } = await import(process.argv[2]);
const server = createServer();
await new Promise((ready) => server.listen(Number(process.argv[3]), "127.0.0.1", ready));
const issuer = `http://127.0.0.1:${server.address().port}`;
const newKey = () => {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { ...privateKey.export({ format: "jwk" }), kid: "one", alg: "RS256", use: "sig" };
};
let control = {};
let events = [];

const provider = new Provider(issuer, {
  jwks: { keys: [newKey()] },
  cookies: { keys: [randomUUID()] },
  scopes: ["openid", "offline_access", "mcp:tools"],
  routes: {
    authorization: "/oauth/authorize",
    token: "/oauth/token",
    registration: "/oauth/register",
    revocation: "/oauth/revoke",
    jwks: "/oauth/jwks",
  },
  issueRefreshToken: () => true,
  expiresWithSession: () => false,
  ttl: { AccessToken: () => control.accessSeconds ?? 3600, RefreshToken: 3600 },
  extraTokenClaims: (_, token) => ({ email: token.accountId }),
  formats: { customizers: { jwt: (_, __, jwt) => Object.assign(jwt.payload, control.claims) } },
  features: {
    registration: { enabled: true },
    revocation: { enabled: true },
    resourceIndicators: {
      enabled: true,
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({ scope: "mcp:tools", audience: issuer, accessTokenFormat: "jwt" }),
    },
  },
});
provider.on("grant.success", (ctx) => {
  const { grant_type: event, code_verifier: verifier } = ctx.oidc.params;
  events.push({ event, pkce: Boolean(verifier), token: ctx.body.refresh_token, client: ctx.oidc.client.clientId });
});
provider.on("grant.revoked", () => events.push({ event: "revoked" }));

const handle = provider.callback();
server.on("request", async (request, response) => {
  if (request.url === "/control") {
    if (request.method === "POST") {
      control = await json(request);
      if (control.forget) events = [];
      if (control.expire) {
        const token = await provider.RefreshToken.find(control.expire);
        await token.adapter.upsert(token.jti, { ...(await token.adapter.find(token.jti)), exp: 1 }, 60);
      }
    }
    response.end(JSON.stringify(events));
  } else if (control.down && request.url.includes(control.down)) {
    response.writeHead(503).end();
  } else if (control.otherKeys && request.url === "/oauth/jwks") {
    const { kty, n, e, kid } = newKey();
    response.end(JSON.stringify({ keys: [{ kty, n, e, kid }] }));
  } else {
    handle(request, response);
  }
});
console.log(`listening ${issuer}`);
process.stdin.on("end", () => process.exit()).resume();
